"""Measuring: repeated runs, experiments, replay and statistics."""
