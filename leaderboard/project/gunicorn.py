"""Gunicorn's settings. Run as a program, this starts it. `WEB_CONCURRENCY` gives the number of processes."""

import os

from gunicorn.app.wsgiapp import WSGIApplication

from leaderboard.project.settings import LOGGING

wsgi_app = "leaderboard.project.wsgi"
workers = int(os.environ.get("WEB_CONCURRENCY") or 2)
threads = 8  # a slow upload would run into a plain worker's time-out
graceful_timeout = 5
control_socket_disable = True
logconfig_dict = LOGGING | {"loggers": {name: {"level": "WARNING"} for name in ("gunicorn.error", "gunicorn.access")}}


class _WebServer(WSGIApplication):  # type: ignore[misc]
    def chdir(self) -> None:
        """Gunicorn would put the working folder first on the path, where it could hide the site's apps."""


if __name__ == "__main__":
    _WebServer(prog="gunicorn").run()
