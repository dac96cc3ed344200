"""Teachers that give only text, the choice among their answers, and the upkeep of caches."""

import collections
import gc
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import pytest
import torch

import rlkernel
import rlkernel_distill
from rlkernel.testing import repeatable_metrics
from tests import toy
from tests.distill import servers, spies, tiny
from tests.distill.servers import completion, needs
from tests.support import command, invoke

KEY = "sk-only-for-tests"
QUICK = {"evaluate": False, "stop.updates": 1}
NOTES = {"losses.notes": spies.use("Notes")}
VOWELS = {"rewards.vowels": spies.use("vowels")}


@pytest.fixture
def prompts(config):
    """One update on four prompts, with nothing held out."""
    rows = tiny.write_rows([{"prompt": f"Say {n}", "answer": str(n)} for n in range(4)])
    options = {"data": rows, "teacher_writes": "missing", "max_new_tokens": 5}
    config["trainer"] |= options | {"validation_share": 0, "test_share": 0}
    return config


@pytest.fixture
def endpoint(prompts, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with servers.stand_in() as server:
        options = {"base_url": server.url, "max_retries": 1}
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
    other = tiny.save_model("other", words=theirs, seed=5)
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
        ({"trainer.endpoint.api_key_env": KEY}, "not the key itself"),
        ({"trainer.endpoint.api_key_env": "NO_SUCH_KEY"}, "NO_SUCH_KEY is not set"),
    ],
)
def test_a_mistake_is_refused_before_any_request(prompts, endpoint, changes, cause):
    with pytest.raises(rlkernel.InputError, match=cause) as raised:
        tiny.train(prompts, changes)
    assert KEY not in str(raised.value)
    assert not endpoint.requests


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


def test_empty_answers_are_left_out_and_cut_off_ones_get_no_end_token(prompts, endpoint, words):
    replies = [completion(None), completion(" "), completion("a \ud83d", "length"), completion("b")]
    endpoint.reply = lambda prompt, _: replies[int(prompt[-1])]
    run = tiny.train(prompts, NOTES | {"stop.updates": 4}, batch_size=1)
    assert [text.partition("assistant\n")[2] for text in trained_on(words)] == ["a ?", "b<|end|>"]
    counts = [
        tiny.events(run, name)[0]["rows"] for name in ("unusable_answers", "truncated_answers")
    ]
    assert counts == [2, 1]


@pytest.mark.parametrize(
    ("failure", "tries", "cause"),
    [
        ((429, {"error": {"message": "Slow down"}}), 2, "line 3 with status 429: Slow down"),
        ((401, {"error": {"message": f"{KEY} is wrong"}}), 1, r"\$OPENAI_API_KEY.*\[the key\] is"),
        ((200, {"choices": []}), 1, "did not send a chat completion"),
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
def test_llama_server_teaches_what_the_model_in_it_says(config):
    options = {"teacher": None, "learning_rate": 0.03, "validation_share": 0}
    first = tiny.train(config, QUICK | {"stop.updates": 20}, out="first", **options)
    rlkernel_distill.export(first, out="teacher.gguf", quantize="f16")
    rlkernel_distill.export(first, out="merged")
    writes = {"teacher_writes": "all", "max_new_tokens": 5, "validation_share": 0, "test_share": 0}
    local = tiny.train(config, QUICK, out="local", teacher="merged", **writes)
    with servers.llama_server("teacher.gguf") as server:
        endpoint = {"base_url": f"{server.url}/v1", "concurrency": 2}
        served = tiny.train(config, QUICK, teacher="any", endpoint=endpoint, **writes)
    assert kept(served) == kept(local)
    assert len(kept(served)) == 4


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
def test_caches_are_listed_and_pruned_but_for_one_in_use(prompts, endpoint, teacher):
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
