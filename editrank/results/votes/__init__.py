"""The arithmetic of votes. It knows no Django."""
