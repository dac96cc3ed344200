"""Where an endpoint's key and the user's rows are sent, and that no key is stored."""

from pathlib import Path

import httpx2
import pytest
import yaml

import rlkernel
from tests.distill import servers, tiny
from tests.distill.servers import completion, error
from tests.distill.teachers.answers import KEY, QUICK, kept, text_in_files
from tests.support import invoke


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"losses.reverse_kl.weight": 1}, "no logits for losses.reverse_kl"),
        ({"trainer.on_policy": 0.5}, "no logits for trainer.on_policy"),
        ({"trainer.best_of": 3}, "need a reward"),
        ({"trainer.endpoint.base_url": "localhost:1"}, "http://"),
        ({"trainer.endpoint.base_url": f"http://me:{KEY}@localhost:1"}, "no password"),
        ({"trainer.endpoint.base_url": f"http://me:{KEY}/@localhost:1"}, "http://"),
        ({"trainer.endpoint.base_url": f"http://localhost:1?key={KEY}"}, "no password or query"),
        ({"trainer.endpoint.base_url": f"http://localhost:1/{KEY}/v1"}, "base_url holds a key"),
        ({"trainer.endpoint.parameters.api_key": "another"}, "parameters.api_key holds a key"),
        ({"trainer.endpoint.parameters.user": KEY}, "parameters.user holds a key"),
        ({"trainer.endpoint.api_key_env": KEY}, "not the key itself"),
        ({"trainer.endpoint.api_key_env": "NO_SUCH_KEY"}, "NO_SUCH_KEY is not set"),
    ],
)
def test_a_mistake_is_refused_before_any_request(prompts, endpoint, changes, cause):
    with pytest.raises(rlkernel.InputError, match=cause) as raised:
        tiny.train(prompts, changes)
    assert KEY not in str(raised.value)
    assert not endpoint.requests
    assert KEY.encode() not in text_in_files()


@pytest.fixture
def sent(prompts, monkeypatch):
    """The requests to any URL, none of which leaves the process."""

    def answer(_, request):
        requests.append(request)
        return httpx2.Response(200, json=completion("Yes")[1])

    requests = []
    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", answer)
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Secret: private-header")
    return requests


@pytest.mark.parametrize(
    ("url", "is_openai"),
    [
        ("https://api.openai.com/v1", True),
        ("https://EU.api.openai.com:443/v1/", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com:8443/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://myapi.openai.com/v1", False),
        ("https://other.example/api.openai.com/v1", False),
        ("http://localhost:11434/v1", False),
    ],
)
def test_openais_variables_go_to_openai_alone(prompts, sent, monkeypatch, url, is_openai):
    monkeypatch.setenv("OPENAI_BASE_URL", url if not is_openai else "https://other.example/v1")
    tiny.train(prompts, QUICK, teacher="big", endpoint={"base_url": url})
    assert sent[0].url.host == httpx2.URL(url).host
    private = {value for value in sent[0].headers.values() if "private" in value}
    expected = {"Bearer private-API_KEY", "private-ORG_ID", "private-PROJECT_ID"}
    assert private == (expected if is_openai else set())


def test_a_server_that_wants_a_key_says_how_to_name_it(prompts, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    endpoint.reply = lambda *_: error(401, "Who are you?")
    with pytest.raises(rlkernel.InputError, match=r"no key was sent.*api_key_env"):
        tiny.train(prompts, {"trainer.endpoint.api_key_env": None})
    assert endpoint.requests[0]["key"] is None


def test_a_redirect_does_not_take_the_key_to_another_server(prompts, endpoint):
    with servers.stand_in() as other:
        endpoint.reply = lambda *_: (307, {}, {"Location": f"{other.url}/chat/completions"})
        assert len(kept(tiny.train(prompts, QUICK))) == 4
    assert KEY in str(endpoint.headers)
    assert KEY not in str(other.headers)


def test_a_config_shows_no_key_and_keeps_what_only_sounds_like_one(prompts, endpoint):
    secret = {
        "apiKey": "hunter2",
        "access_token": "hunter2",
        "extra_headers": {"X-Team": "hunter2"},
        "extra_body": {"providers": [{"x-api-key": "hunter2"}]},
        "note": "Bearer hunter2",
        "user": "sk-" + "hunter2" * 5,
    }
    plain = {
        "max_tokens": 9,
        "prompt_cache_key": "rows",
        "stop_token_ids": [2],
        "chat_template_kwargs": {"eos_token": "</s>"},
        "response_format": {"schema": {"properties": {"key": {"type": "string"}}}},
    }
    shown = rlkernel.config(prompts, {"trainer.endpoint.parameters": secret | plain})
    assert "hunter2" not in shown
    assert plain.items() <= yaml.safe_load(shown)["trainer"]["endpoint"]["parameters"].items()


@pytest.mark.slow
def test_a_run_that_stored_a_key_opens_and_loses_it_on_resuming(prompts, endpoint):
    run = tiny.train(prompts, {"stop.updates": 1}, test_share=0.3)
    stored = run.config()
    stored["trainer"]["endpoint"]["parameters"] = {"api_key": "hunter2"}
    Path("run/config.yaml").write_text(yaml.safe_dump(stored))
    assert rlkernel.evaluate(run, trust=True) == run.results()
    assert invoke("distill", "chat", "run", "--prompt=Hi", "--max-new-tokens=1").exit_code == 0
    assert rlkernel.resume(run, ["stop.updates=2"], trust=True, quiet=True).status() == "finished"
    assert b"hunter2" not in text_in_files()


@pytest.mark.slow
def test_an_opened_run_sends_nothing_without_trust(prompts, endpoint):
    run = tiny.train(prompts, {"stop.updates": 1}, test_share=0.3)
    paid, chat = len(endpoint.requests), ["distill", "chat", "run", "--prompt=Say hi"]
    assert rlkernel.evaluate(run, trust=True) == run.results()
    for arguments in (
        ["evaluate", "run"],
        ["resume", "run", "stop.updates=2"],
        [*chat, "--teacher"],
    ):
        refused = invoke(*arguments, *["--max-new-tokens=1"] * ("chat" in arguments))
        assert (refused.exit_code, "--trust" in refused.stderr) == (2, True)
    assert invoke(*chat, "--max-new-tokens=1").exit_code == 0
    assert invoke("distill", "export", "run", "--out", "merged").exit_code == 0
    assert len(endpoint.requests) == paid
    assert "teacher: hi" in invoke(*chat, "--max-new-tokens=1", "--teacher", "--trust").stdout
