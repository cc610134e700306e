#!/usr/bin/env python
"""The `editrank` command under Django's usual name."""

from editrank.cli import main

if __name__ == "__main__":
    main()
