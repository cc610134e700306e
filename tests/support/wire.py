"""A connection to a server of ours that counts what is sent, and can be cut."""

import contextlib
import socket
import socketserver
import threading


class Wire(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port, cut_after):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.port, self.cut_after, self.sent = port, cut_after, 0
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        wire = self.server
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", wire.port)) as server:
            threading.Thread(target=self._answer, args=[server], daemon=True).start()
            while (data := self.request.recv(2**16)) and wire.sent < wire.cut_after:
                wire.sent += len(data)
                server.sendall(data)
            server.shutdown(socket.SHUT_WR)

    def _answer(self, server):
        with contextlib.suppress(OSError):
            while data := server.recv(2**16):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_RDWR)
