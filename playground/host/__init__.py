"""What the program needs from the machine: files, folders, keys and the record of trust."""
