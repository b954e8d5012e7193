"""Stands between another program and Gemini, to record, examine and hold its traffic."""
