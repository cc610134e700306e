"""How an output is scored. Knows cases and outputs, and nothing of users, uploads or ranks."""

from editrank import moved

moved.install()
