"""The `conceptlearner` command."""
