"""The Python interface: a service, and its collections."""
