"""Arrays in, arrays out: nothing here knows a database, a file or a progress bar."""
