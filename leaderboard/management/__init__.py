"""The commands, and what they share for printing to a terminal and running processes."""
