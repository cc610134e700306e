"""How the authors of each benchmark ask their judge, and how they read its replies.

Their prompts are their own text. They are downloaded from pinned commits, and none of them is in this repository.
"""
