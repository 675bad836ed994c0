"""One file for each command: its function, and its job. `library` and `live` are modes of `separate` and `stream`."""
