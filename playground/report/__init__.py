"""What the screen and the commands say, as lines of styled text that neither owns."""
