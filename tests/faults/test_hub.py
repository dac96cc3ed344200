"""A hub that cannot be reached: a port of our own on loopback, on which nothing answers."""

import shutil
import socket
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
