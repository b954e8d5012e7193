"""Session files: their format, and reading and saving them."""
