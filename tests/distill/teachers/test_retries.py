"""An endpoint that fails: what is asked again, what is left out, and what ends the run."""

import email.utils
import threading
import time

import pytest

import rlkernel
from tests.distill import tiny
from tests.distill.servers import completion, error
from tests.distill.teachers.answers import KEY, QUICK, for_row_2, kept, text_in_files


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


def test_a_held_out_row_that_is_left_out_is_counted_once(prompts, endpoint):
    for_row_2(endpoint, error(400, "Too long"))
    rows = [{"prompt": f"Say {n}", "split": "test" if n else "train"} for n in range(4)]
    run = tiny.train(prompts, {"stop.updates": 1}, data=tiny.write_rows(rows))
    (event,) = tiny.events(run, "failed_answers")
    assert event["message"].startswith("1 held-out row is left out")
    assert len(endpoint.requests) == 4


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


def test_a_url_without_its_version_is_named_as_the_cause(prompts, endpoint):
    endpoint.reply = lambda *_: (404, "Not found")
    with pytest.raises(rlkernel.InputError, match="404: Not found; such a URL usually ends in /v1"):
        tiny.train(prompts, {"trainer.endpoint.base_url": endpoint.url.removesuffix("/v1")})
