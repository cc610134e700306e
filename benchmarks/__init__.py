"""What is measured: protocols, cases and their media."""

from editrank import moved

moved.install()
