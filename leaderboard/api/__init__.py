"""The REST API. Like the pages, it is a thin caller of services.

The docstrings of views, their actions and serializers are published in the API's schema, so they are written for its
users. Subclasses inherit them there, so notes for maintainers, and on base classes, go in comments.
"""
