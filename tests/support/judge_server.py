"""A judge that is served from a thread, on a free port of this machine."""

import socket
import threading
from contextlib import contextmanager

import uvicorn

from editrank.evaluation.serving.server import make_application


@contextmanager
def served(judge, token=""):
    """Give the judge's address."""
    server = uvicorn.Server(uvicorn.Config(make_application(judge, token), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
