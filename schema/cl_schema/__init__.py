"""Tables, migrations, views and functions."""
