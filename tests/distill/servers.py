"""A stand-in for an endpoint, on loopback, and a mark for tests that need a real server."""

import contextlib
import http.server
import json
import os
import shutil
import threading

import pytest


def needs(program):
    missing = not shutil.which(program) and not os.getenv("CI")
    return pytest.mark.skipif(missing, reason=f"needs {program}")


def completion(text, finish_reason="stop", **fields):
    message = {"role": "assistant", "content": text}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    return 200, {"choices": [choice], **fields}


def error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}


class _StandIn(http.server.BaseHTTPRequestHandler):
    """An endpoint that notes each request, and answers as its server's ``reply`` says.

    That gives a status, a body and, unless a retry is to come at once, the headers.
    """

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body | {"key": self.headers["Authorization"]})
        self.server.headers.append(dict(self.headers))
        status, reply, *headers = self.server.reply(body["messages"][-1]["content"], body)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        for name, value in (headers[0] if headers else {"Retry-After-Ms": "1"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def stand_in():
    """Unless its ``reply`` is replaced, it answers "Say X" with "X"."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _StandIn) as server:
        server.requests, server.reply = [], lambda prompt, _: completion(prompt[4:])
        server.headers = []
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
