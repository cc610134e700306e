"""The front door: the `editrank` command, the client for a site's API, and the site's settings and routes.

Importing this package loads neither Django nor Celery.
"""

from editrank import moved

moved.install()
