"""Boards and their entries. A board is one frozen benchmark version, in one language, under one judge."""
