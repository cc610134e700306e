"""The code behind the public names in `editrank/__init__.py`. It needs no Django, database or data folder."""
