"""Lets `python -m editrank` run the `editrank` command."""

from editrank.cli import main

main()
