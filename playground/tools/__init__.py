"""Declaring, validating and running the user's tools."""
