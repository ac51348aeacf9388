"""A generated shop to try the program on."""
