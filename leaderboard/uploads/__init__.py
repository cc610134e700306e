"""Receiving an archive, checking it in the background, and storing it once its owner has confirmed."""
