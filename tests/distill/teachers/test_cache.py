"""The cache of a teacher's answers, and its upkeep."""

import collections
import gc
import json
import os
import subprocess
import time
from pathlib import Path

import pytest
import torch

import rlkernel
import rlkernel_distill
from rlkernel_distill.teachers.cache import Cache, digest
from tests.distill import tiny
from tests.distill.servers import completion
from tests.distill.teachers.answers import (
    QUICK,
    kept,
)
from tests.support import command, invoke


def test_an_answer_that_an_earlier_release_cached_is_asked_again(prompts, endpoint):
    """It kept the text of a failure as it did a whole answer."""
    name, messages = f"big at {endpoint.url}", [{"role": "user", "content": "Say 2"}]
    body = {"messages": messages, "extra_body": {"max_tokens": 5, "temperature": 0}}
    entry = {"json": torch.tensor(list(b'["tw", false]'), dtype=torch.uint8)}
    Cache(Path("cache", digest(name)), name).add({digest((body, 0)): entry})
    assert kept(tiny.train(prompts, QUICK)) == ["0", "1", "2", "3"]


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
