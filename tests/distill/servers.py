"""Servers on loopback: llama.cpp and Ollama on one thread, and a stand-in for an endpoint."""

import contextlib
import http.server
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.request

import attrs
import pytest

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def needs(program):
    missing = not shutil.which(program) and not os.getenv("CI")
    return pytest.mark.skipif(missing, reason=f"needs {program}")


@attrs.frozen
class Server:
    url: str
    environment: dict[str, str]

    def ask(self, path, **body):
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            self.url + path, data, {"Content-Type": "application/json"}
        )
        with _DIRECT.open(request, timeout=600) as response:
            return json.load(response)


@contextlib.contextmanager
def llama_server(model, *options):
    port = _free_port()
    command = ["llama-server", "-m", model, "--host", "127.0.0.1", "--port", port, "--offline"]
    command += ["--threads", 1, "--ctx-size", 512, "--parallel", 1, "--cache-ram", 0, *options]
    with _running(command, Server(f"http://127.0.0.1:{port}", {}), "/health") as server:
        yield server


@contextlib.contextmanager
def ollama():
    """With its cloud features off, and a home of its own."""
    with tempfile.TemporaryDirectory() as home:
        url = f"http://127.0.0.1:{_free_port()}"
        settings = {"HOME": home, "OLLAMA_MODELS": home, "OLLAMA_HOST": url, "OLLAMA_NO_CLOUD": "1"}
        with _running(["ollama", "serve"], Server(url, settings), "/api/version") as server:
            yield server


def ollama_create(server, name, modelfile):
    command = ["ollama", "create", name, "-f", modelfile]
    done = subprocess.run(command, env=os.environ | server.environment, capture_output=True)
    assert done.returncode == 0, done.stderr[-500:]


def ollama_chat(server, name, messages, max_new_tokens, **fields):
    options = {"num_predict": max_new_tokens, "num_thread": 1, "num_ctx": 512}
    body = {"model": name, "messages": messages, "stream": False, "options": options}
    return server.ask("/api/chat", **body, **fields)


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


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextlib.contextmanager
def _running(command, server, health):
    settings = {"env": os.environ | server.environment, "stderr": subprocess.STDOUT}
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(list(map(str, command)), stdout=log, **settings) as process,
    ):
        try:
            deadline = time.monotonic() + 300
            while not _answers(server, health):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start: {log.read()[-2000:]}")
                time.sleep(0.05)
            yield server
        finally:
            process.terminate()


def _answers(server, path):
    with contextlib.suppress(OSError):
        return bool(server.ask(path))
    return False
