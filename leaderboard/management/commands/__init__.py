"""One module for each command. Django finds a command by its module's name."""
