"""llama.cpp and Ollama on loopback and on one thread, for the tests and the benchmarks."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request

import attrs

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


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


def ollama_create(server, name, modelfile, context=512):
    """The model is given its thread and context here, since requests to /v1 cannot set them."""
    command = ["ollama", "create", name, "-f", modelfile]
    done = subprocess.run(command, env=os.environ | server.environment, capture_output=True)
    assert done.returncode == 0, done.stderr[-500:]
    settings = {"from": name, "parameters": {"num_thread": 1, "num_ctx": context}}
    server.ask("/api/create", model=name, stream=False, **settings)


def ollama_chat(server, name, messages, max_new_tokens, **fields):
    options = {"num_predict": max_new_tokens}
    body = {"model": name, "messages": messages, "stream": False, "options": options}
    return server.ask("/api/chat", **body, **fields)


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
