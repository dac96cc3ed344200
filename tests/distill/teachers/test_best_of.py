"""Rejection sampling: the rewards choose among a teacher's answers."""

import pytest
import torch

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests import toy
from tests.distill import spies, tiny
from tests.distill.servers import completion
from tests.distill.teachers.answers import QUICK, kept

VOWELS = {"rewards.vowels": spies.use("vowels")}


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
