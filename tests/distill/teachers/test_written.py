"""Teachers that give only text, the choice among their answers, and the upkeep of caches."""

import collections
import email.utils
import gc
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import httpx2
import pytest
import torch
import yaml

import rlkernel
import rlkernel_distill
from rlkernel.testing import repeatable_metrics
from rlkernel_distill.teachers.cache import Cache, digest
from tests import toy
from tests.distill import servers, spies, tiny
from tests.distill.servers import completion, error, needs
from tests.support import command, invoke
from tools import model_servers

KEY = "sk-only-for-tests"
QUICK = {"evaluate": False, "stop.updates": 1}
NOTES = {"losses.notes": spies.use("Notes")}
VOWELS = {"rewards.vowels": spies.use("vowels")}


@pytest.fixture
def prompts(config, words):
    """One update on four prompts, with nothing held out."""
    rows = tiny.write_rows([{"prompt": f"Say {n}", "answer": str(n)} for n in range(4)])
    options = {"data": rows, "teacher_writes": "missing", "max_new_tokens": 5}
    options["teacher"] = tiny.save_terse_model("terse", words)
    config["trainer"] |= options | {"validation_share": 0, "test_share": 0}
    return config


@pytest.fixture
def endpoint(prompts, monkeypatch):
    monkeypatch.setenv("TEACHER_KEY", KEY)
    with servers.stand_in() as server:
        options = {"base_url": server.url, "max_retries": 1, "api_key_env": "TEACHER_KEY"}
        prompts["trainer"] |= {"teacher": "big", "endpoint": options}
        yield server


def trained_on(words):
    return sorted(
        words.decode(tokens) for note in spies.notes() for tokens in note.get("examples", [])
    )


def kept(run):
    lines = Path(run, "artifacts/teacher.jsonl").read_text("utf-8").splitlines()
    return [row["messages"][-1]["content"] for row in map(json.loads, lines)]


def text_in_files():
    return b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())


def test_a_teacher_with_another_tokenizer_answers_in_its_own_template(prompts, words):
    theirs = tiny.tokenizer("{{ greeting }}" + tiny.CHATML, sample="ethics")
    other = tiny.save_terse_model("other", theirs, seed=5)
    options = {"teacher": other, "teacher_template_options": {"greeting": "Hello"}}
    run = tiny.train(prompts, QUICK | NOTES, **options)
    expected = []
    for n in range(4):
        asked = theirs(f"Hello<|start|>user\nSay {n}<|end|>\n<|start|>assistant\n").input_ids
        made = tiny.load_model(other).generate(torch.tensor([asked]), max_new_tokens=5)
        expected.append(theirs.decode(made[0, len(asked) :], skip_special_tokens=True).strip())
    assert kept(run) == expected
    replies = [text.partition("assistant\n")[2] for text in trained_on(words)]
    assert [reply.removesuffix("<|end|>") for reply in replies] == expected
    with rlkernel_distill.chat(run, trust=True) as chat:
        assert chat.say("Say 0", "teacher", max_new_tokens=5) == expected[0]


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


def test_an_endpoint_is_asked_side_by_side_once_and_its_key_is_not_kept(prompts, endpoint, words):
    def reply(prompt, _):
        together.wait()
        return completion(prompt[4:])

    together, endpoint.reply = threading.Barrier(4, timeout=60), reply
    changes = {"trainer.endpoint.parameters": {"top_p": 0.5, "temperature": None}} | QUICK
    tiny.train(prompts, changes | NOTES)
    assert trained_on(words)[1] == "<|start|>user\nSay 1<|end|>\n<|start|>assistant\n1<|end|>"
    assert kept(tiny.train(prompts, changes, out="again")) == ["0", "1", "2", "3"]
    assert len(endpoint.requests) == 4
    del endpoint.requests[0]["messages"]
    sent = {"model": "big", "max_tokens": 5, "top_p": 0.5, "key": f"Bearer {KEY}"}
    assert endpoint.requests[0] == sent
    assert KEY.encode() not in text_in_files()


def for_row_2(endpoint, *replies):
    """Have the server send these for "Say 2", one by one, and then answer as before."""
    sound, left = endpoint.reply, list(replies)
    endpoint.reply = lambda prompt, body: (
        left.pop(0) if prompt == "Say 2" and left else sound(prompt, body)
    )


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (completion("two", "eos"), "two"),
        (completion("a \ud83d"), "a ?"),
        (completion([{"type": "thinking", "text": "Hm"}, {"type": "text", "text": "two"}]), "two"),
        (completion(f"Bearer {KEY}"), "Bearer [the key]"),
    ],
)
def test_a_whole_answer_is_kept_as_its_text(prompts, endpoint, reply, text):
    for_row_2(endpoint, reply)
    assert kept(tiny.train(prompts, QUICK)) == ["0", "1", text, "3"]
    assert KEY.encode() not in text_in_files()


@pytest.mark.parametrize(
    "failure",
    [
        completion("tw", "error"),
        completion("tw", "insufficient_system_resource"),
        completion("tw", None),
        completion(None),
        completion(" "),
        error(200, "The provider is down", code=502),
        error(503, "Loading"),
    ],
)
def test_a_failure_is_asked_again(prompts, endpoint, failure):
    for_row_2(endpoint, failure)
    assert kept(tiny.train(prompts, QUICK)) == ["0", "1", "2", "3"]


@pytest.mark.parametrize(
    ("failure", "tries", "cause"),
    [
        (error(400, f"Too long for {KEY}"), 1, "status 400: Too long for [the key]"),
        (error(200, "Too long", code=413), 1, "sent an error: Too long"),
        (error(500, "Cannot parse"), 2, "status 500: Cannot parse"),
        (completion("tw", "content_filter"), 1, "finish_reason content_filter"),
        (completion("tw", "error"), 2, "finish_reason error"),
    ],
)
def test_a_prompt_that_fails_is_left_out_and_not_cached(prompts, endpoint, failure, tries, cause):
    for_row_2(endpoint, *[failure] * tries)
    run = tiny.train(prompts, QUICK)
    (event,) = tiny.events(run, "failed_answers")
    assert (kept(run), event["rows"]) == (["0", "1", "3"], 1)
    assert "line 3" in event["message"]
    assert cause in event["message"]
    assert kept(tiny.train(prompts, QUICK, out="again")) == ["0", "1", "2", "3"]
    assert len(endpoint.requests) == 4 + tries
    assert KEY.encode() not in text_in_files()


@pytest.mark.parametrize("rows", [4, 200])
def test_a_server_that_refuses_every_prompt_ends_the_run_early(prompts, endpoint, rows):
    endpoint.reply = lambda *_: time.sleep(0.01) or error(400, "Use max_completion_tokens")
    data = tiny.write_rows([{"prompt": f"Say {n}"} for n in range(rows)])
    with pytest.raises(rlkernel.InputError, match="Use max_completion_tokens"):
        tiny.train(prompts, {"stop.updates": None, "trainer.endpoint.concurrency": 1}, data=data)
    assert len(endpoint.requests) < 100


@pytest.mark.parametrize(
    ("reply", "parameters", "limit", "cached"),
    [
        (completion("tw", "length"), {}, "at trainer.max_new_tokens=5", True),
        (completion(None, "length"), {"max_completion_tokens": 9}, "completion_tokens=9", True),
        (completion("two " * 600), {}, "trainer.max_length", True),
        (completion("tw", "length"), {"max_tokens": None}, "the server's own limit", False),
        (
            completion("tw", "length", usage={"prompt_tokens": 9, "total_tokens": 11}),
            {},
            "context size, short of trainer.max_new_tokens=5",
            False,
        ),
    ],
)
def test_a_fragment_is_left_out_and_its_limit_named(
    prompts, endpoint, words, reply, parameters, limit, cached
):
    for_row_2(endpoint, reply)
    changes = QUICK | {"trainer.endpoint.parameters": parameters}
    run = tiny.train(prompts, changes | NOTES)
    replies = [text.partition("assistant\n")[2] for text in trained_on(words)]
    assert replies == ["0<|end|>", "1<|end|>", "3<|end|>"]
    (event,) = tiny.events(run, "truncated_answers")
    assert (event["rows"], limit in event["message"]) == (1, True)
    assert ("2" in kept(tiny.train(prompts, changes, out="again"))) != cached


def test_a_held_out_row_that_is_left_out_is_counted_once(prompts, endpoint):
    for_row_2(endpoint, error(400, "Too long"))
    rows = [{"prompt": f"Say {n}", "split": "test" if n else "train"} for n in range(4)]
    run = tiny.train(prompts, {"stop.updates": 1}, data=tiny.write_rows(rows))
    (event,) = tiny.events(run, "failed_answers")
    assert event["message"].startswith("1 held-out row is left out")
    assert len(endpoint.requests) == 4


@pytest.mark.parametrize("sample", ["chat", "ethics"], ids=["same tokenizer", "another"])
def test_a_local_teachers_fragments_are_not_trained_on(prompts, sample):
    teacher = tiny.save_terse_model("writer", tiny.tokenizer(sample=sample))
    with pytest.raises(rlkernel.InputError, match=r"0 of 4.*cut off at trainer.max_new_tokens=1;"):
        tiny.train(prompts, QUICK, teacher=teacher, max_new_tokens=1)
    assert len(kept(tiny.train(prompts, QUICK, teacher=teacher, max_new_tokens=2))) == 4


def test_an_answer_that_an_earlier_release_cached_is_asked_again(prompts, endpoint):
    """It kept the text of a failure as it did a whole answer."""
    name, messages = f"big at {endpoint.url}", [{"role": "user", "content": "Say 2"}]
    body = {"messages": messages, "extra_body": {"max_tokens": 5, "temperature": 0}}
    entry = {"json": torch.tensor(list(b'["tw", false]'), dtype=torch.uint8)}
    Cache(Path("cache", digest(name)), name).add({digest((body, 0)): entry})
    assert kept(tiny.train(prompts, QUICK)) == ["0", "1", "2", "3"]


@pytest.fixture
def pauses(monkeypatch):
    """The waits of a second or more, which are noted and not taken."""
    noted, wait = [], threading.Event.wait

    def skip(event, timeout=None):
        if (timeout or 0) < 1 or not threading.current_thread().name.startswith("ThreadPool"):
            return wait(event, timeout)
        noted.append(timeout)
        return event.is_set()

    monkeypatch.setattr(threading.Event, "wait", skip)
    return noted


def test_a_limit_by_the_minute_is_waited_out(prompts, endpoint, pauses):
    def reply(prompt, _):
        with counting:
            if sum(pauses) < opens[0]:
                return *error(429, "One request a minute"), {}
            opens[0] = sum(pauses) + 60
        return completion(prompt[4:])

    opens, counting, endpoint.reply = [60], threading.Lock(), reply
    del prompts["trainer"]["endpoint"]["max_retries"]
    assert kept(tiny.train(prompts, QUICK)) == ["0", "1", "2", "3"]


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(prompts, endpoint, pauses, as_date):
    after = email.utils.formatdate(time.time() + 500, usegmt=True) if as_date else "500"
    for_row_2(endpoint, (*error(429, "Later"), {"Retry-After": after}))
    assert len(kept(tiny.train(prompts, QUICK))) == 4
    assert pauses == [pytest.approx(450, abs=50)]


@pytest.mark.parametrize(
    ("failure", "tries", "cause"),
    [
        (error(429, "Slow down"), 2, "line 3.* status 429: Slow down"),
        (error(429, "Pay", code="insufficient_quota"), 1, "status 429: Pay"),
        ((*error(429, "Tomorrow"), {"Retry-After": "86400"}), 1, "86,400 seconds.*Tomorrow"),
        (error(401, f"{KEY} is wrong"), 1, r"\[the key\] is wrong.*\$TEACHER_KEY"),
        (error(200, f"No provider takes {KEY}"), 2, r"error: No provider takes \[the key\]$"),
        ((200, {"choices": []}), 2, "did not send a chat completion"),
        ((200, "<html>"), 1, "usually ends in /v1"),
    ],
)
def test_a_failure_is_named_and_loses_no_answer(prompts, endpoint, failure, tries, cause):
    def reply(prompt, body):
        all_asked.wait() if len(endpoint.requests) <= 4 else None
        return failure if prompt == "Say 2" else sound(prompt, body)

    all_asked, sound, endpoint.reply = threading.Barrier(4, timeout=60), endpoint.reply, reply
    with pytest.raises(rlkernel.InputError, match=cause) as raised:
        tiny.train(prompts, QUICK)
    assert raised.value.__context__ is None
    endpoint.reply = sound
    assert len(kept(tiny.train(prompts, QUICK))) == 4
    assert len(endpoint.requests) == 4 + tries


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


def test_a_url_without_its_version_is_named_as_the_cause(prompts, endpoint):
    endpoint.reply = lambda *_: (404, "Not found")
    with pytest.raises(rlkernel.InputError, match="404: Not found; such a URL usually ends in /v1"):
        tiny.train(prompts, {"trainer.endpoint.base_url": endpoint.url.removesuffix("/v1")})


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
def test_a_run_that_is_killed_does_not_pay_again_for_what_it_was_sent(prompts, endpoint):
    def reply(prompt, _):
        if len(endpoint.requests) == 3:
            process.kill()
        return completion(prompt)

    endpoint.reply, prompts["trainer"]["endpoint"]["concurrency"] = reply, 1
    Path("config.json").write_text(json.dumps(prompts))
    process = subprocess.Popen(command("run", "config.json", "--out", "run"))
    assert process.wait(600) != 0
    assert rlkernel.resume("run", trust=True, quiet=True).status() == "finished"
    asked = collections.Counter(each["messages"][0]["content"] for each in endpoint.requests)
    assert sorted(asked.values()) == [1, 1, 1, 2]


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


@needs("llama-server")
@pytest.mark.slow
def test_llama_server_teaches_what_the_model_in_it_says(prompts):
    options = {"student": "terse", "teacher": None, "teacher_writes": "nothing"}
    rows = tiny.write_rows(tiny.ROWS, "answered.jsonl")
    first = tiny.train(prompts, QUICK, out="first", data=rows, **options)
    rlkernel_distill.export(first, out="teacher.gguf", quantize="f16")
    rlkernel_distill.export(first, out="merged")
    local = tiny.train(prompts, QUICK, out="local", teacher="merged")
    rows = [{"prompt": f"Say {n}"} for n in [*range(4), "more " * 600]]
    with model_servers.llama_server("teacher.gguf") as server:
        endpoint = {"base_url": f"{server.url}/v1", "concurrency": 2}
        options = {"teacher": "any", "endpoint": endpoint, "batch_size": 5}
        served = tiny.train(prompts, QUICK, data=tiny.write_rows(rows), **options)
        with pytest.raises(rlkernel.InputError, match=r"cut off at trainer\.max_new_tokens=1"):
            tiny.train(prompts, QUICK, out="short", max_new_tokens=1, **options)
    assert kept(served) == kept(local)
    assert len(kept(served)) == 4
    assert "context size" in tiny.events(served, "failed_answers")[0]["message"]


def test_the_best_answer_is_kept_unless_it_is_below_the_least_reward(prompts, endpoint):
    """The greedy answer is right for row 0, a sample for rows 1 and 2, and none for row 3."""

    def reply(prompt, body):
        right = prompt == "Say 0" if body["temperature"] == 0 else prompt in ("Say 1", "Say 2")
        return completion(prompt[4:] if right else "no")

    endpoint.reply, changes = reply, QUICK | {"rewards.right.use": "exact_match"}
    run = tiny.train(prompts, changes, min_reward=1)
    (event,) = tiny.events(run, "teacher_answers")
    assert (kept(run), event["greedy_reward"], event["best_reward"]) == (
        ["0", "1", "2"],
        0.25,
        0.75,
    )
    assert len({request.get("seed") for request in endpoint.requests}) == 1 + 4 * 3
    assert kept(tiny.train(prompts, changes, out="all")) == ["0", "1", "2", "no"]
    with pytest.raises(rlkernel.InputError, match=r"0 of 4 rows.*below trainer\.min_reward"):
        tiny.train(prompts, changes, out="none", min_reward=2)


@pytest.mark.slow
def test_a_local_teachers_samples_depend_on_neither_the_cache_nor_a_resume(prompts):
    whole = tiny.train(prompts, VOWELS, out="whole", **{"lora.dropout": 0.2})
    scores = spies.notes()[0]["scores"]
    (event,) = tiny.events(whole, "teacher_answers")
    assert event["best_reward"] == pytest.approx(torch.tensor(scores).view(4, 4).amax(1).mean())
    assert event["best_reward"] > event["greedy_reward"]
    stop = {"observers.ask": {"use": toy.use("Ask"), "action": "stop", "at": 2}}
    tiny.train(prompts, VOWELS | stop, out="halves", **{"lora.dropout": 0.2})
    changes = {"trainer.cache.folder": "empty", "trainer.generation_batch_size": 3}
    halves = rlkernel.resume("halves", changes, trust=True, quiet=True)
    assert kept(halves) == kept(whole)
    assert repeatable_metrics(halves).keys() == repeatable_metrics(whole).keys()
    assert tiny.metric(halves, "losses/total") == pytest.approx(tiny.metric(whole, "losses/total"))


@pytest.mark.slow
def test_caches_are_listed_and_pruned_but_for_one_in_use(prompts, endpoint):
    teacher = str(Path("terse").resolve())
    tiny.train(prompts, QUICK, out="served")
    tiny.train(prompts, QUICK, teacher=teacher, endpoint=None)
    gc.collect()
    Path("cache/notes").mkdir()
    local, served = rlkernel_distill.list_caches("cache")
    listed = invoke("distill", "cache", "list", "--folder=cache").stdout
    assert all(
        each in listed for each in (local.id, teacher, "big at http://127.0.0.1", "2 caches")
    )
    for file in local.folder.iterdir():
        os.utime(file, (0, time.time() - 3 * 86_400))

    def left_after(*arguments):
        invoke("distill", "cache", "prune", "--folder=cache", *arguments)
        return [each.id for each in rlkernel_distill.list_caches("cache")]

    assert left_after() == left_after("--all", "--dry-run") == [served.id, local.id]
    assert left_after("--older-than=4") == left_after(local.id, "typo") == [served.id, local.id]
    assert left_after("--older-than=2") == [served.id]
    with rlkernel_distill.chat("served", trust=True) as chat:
        chat.say("Say hi", "teacher")
        assert left_after("--all") == [served.id]
    del chat
    gc.collect()
    assert left_after(served.id) == []
    assert [path.name for path in Path("cache").iterdir()] == ["notes"]
