"""One module for each part of the interface: its JSON routes in `api`, and its `pages`."""
