"""The queries behind the web pages."""
