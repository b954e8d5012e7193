"""Runs in the user's Python (3.9 or later), so it imports only the standard library and its own files."""
