"""A scripted service with OpenAI's route `/images/edits`. Like a real one, it never makes the same picture twice."""

import base64
import itertools
import json
import re
import time
from http.server import BaseHTTPRequestHandler

from tests.support.files import picture
from tests.support.loopback import LoopbackServer

USAGE = {"input_tokens": 300, "input_tokens_details": {"text_tokens": 40, "image_tokens": 260}, "output_tokens": 1000}
MODERATION = {"error": {"message": "Your request was rejected by the safety system.", "code": "moderation_blocked"}}
UNKNOWN_SEED = {"error": {"message": "Unknown parameter: 'seed'.", "param": "seed", "code": "unknown_parameter"}}


class ImageHost(LoopbackServer):
    """`script` gets each request's form, and returns a status, a body and perhaps headers, or None for a picture."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda form: None
        self.forms = []
        #: When each request came, and when its answer was ready.
        self.spans = []
        self.numbers = itertools.count()

    def handle_error(self, request, client_address):
        """A killed client takes no answer."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        came = time.monotonic()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        boundary = b"--" + self.headers.get_boundary().encode()
        form = {}
        for part in body.split(boundary)[1:-1]:  # The package `email` takes long over a large picture.
            head, _, content = part.removesuffix(b"\r\n").partition(b"\r\n\r\n")
            name = re.search(rb'name="(.*?)"', head)[1].decode()
            form[name] = content if b"filename=" in head else content.decode()
        self.server.forms.append(form)

        status, content, *headers = self.server.script(form) or self.new_picture()
        self.server.spans.append((came, time.monotonic()))
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def new_picture(self):
        made = picture(3, seed=str(next(self.server.numbers)))
        return 200, {"data": [{"b64_json": base64.b64encode(made).decode()}], "usage": USAGE}

    def log_message(self, *words):
        pass
