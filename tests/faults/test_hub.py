"""A hub that cannot be reached, or that refuses. Each is a port of our own on loopback."""

import http.server
import shutil
import socket
import threading
from pathlib import Path

import huggingface_hub
import pytest

import rlkernel
import rlkernel.hub
from rlkernel.testing import tiny_config
from tests.support import invoke

COMMIT = "0" * 40


@pytest.fixture
def asked(monkeypatch):
    """The addresses that the hub's client asks for. Its cache is the folder ``hub``."""
    requests, hooks = [], huggingface_hub.get_session().event_hooks
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{dead.getsockname()[1]}"

        def note(request):
            requests.append(str(request.url))
            assert requests[-1].startswith(endpoint)

        monkeypatch.setitem(hooks, "request", [*hooks["request"], note])
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("hub").absolute()))
        yield requests


@pytest.mark.slow
def test_a_cached_model_trains_after_one_try_of_the_hub(asked):
    config = tiny_config("distill", "inputs")
    for role in ("student", "teacher"):
        cached = Path(f"hub/models--us--{role}")
        shutil.move(config["trainer"][role], cached / "snapshots" / COMMIT)
        (cached / "refs").mkdir()
        (cached / "refs/main").write_text(COMMIT)
        config["trainer"][role] = f"us/{role}"
    assert rlkernel.run(config, out="run", quiet=True).status() == "finished"
    assert len(asked) == 1


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["distill/chat", "voice/noise", "voice/enhance"])
def test_a_missing_model_is_named_after_one_try_of_the_hub(asked, recipe):
    result = invoke("run", recipe, "--out", "run")
    assert (result.exit_code, len(asked)) == (2, 1)
    assert "the hub cannot be reached" in result.stderr
    assert not Path("run").exists()


class Refusing(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200 if self.path == "/" else 403)
        self.send_header("X-Error-Message", "This token may not read gated models.")
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_HEAD


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["distill/chat", "voice/noise"])
def test_a_refusal_is_given_in_the_hubs_words(recipe, monkeypatch):
    constants = huggingface_hub.constants
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)

        def only_ours(request):
            assert str(request.url).startswith(endpoint)

        hooks = huggingface_hub.get_session().event_hooks
        monkeypatch.setitem(hooks, "request", [*hooks["request"], only_ours])
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path("hub").absolute()))
        result = invoke("run", recipe, "--out", "run")
        server.shutdown()
    assert result.exit_code == 2
    assert "403 Forbidden This token may not read gated models" in result.stderr
