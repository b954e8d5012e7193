"""The parts of the main screen. Each is given values to show, and posts a message when the user acts on it."""
