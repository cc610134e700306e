"""Who submitted, and how they rank."""

from editrank import moved

moved.install()
