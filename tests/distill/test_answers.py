"""Judging a run by its answers, and answering a file."""

import json
from pathlib import Path

import pytest

import rlkernel
import rlkernel_distill
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.prompts import Prompt
from tests.distill import spies, tiny
from tests.support import invoke


def lines(file):
    return [json.loads(line) for line in Path(file).read_text("utf-8").splitlines()]


def test_every_test_answer_is_kept_worst_first_and_the_table_is_their_mean(grpo):
    changes = {"rewards.vowels": spies.use("vowels", weight=2)}
    run = tiny.train(grpo, changes, test_share=0.4)
    answers, results = lines("run/artifacts/answers.jsonl"), tiny.results(run)
    totals = [each["reward"] for each in answers]
    assert len(answers) == tiny.events(run, "rows")[0]["test"]
    assert totals == sorted(totals)
    assert totals == pytest.approx(
        [a["rewards"]["task"] + 2 * a["rewards"]["vowels"] for a in answers]
    )
    assert run.results()[0].measure == "reward total"
    assert results["trained", "reward total"].value == pytest.approx(sum(totals) / len(totals))
    few_shot, untrained = (results[each, "reward total"] for each in ("few-shot", "untrained"))
    assert few_shot.value != untrained.value


def test_rows_without_answers_have_no_few_shot_row(grpo):
    rows = tiny.write_rows([{"prompt": row["prompt"]} for row in tiny.ROWS])
    run = tiny.train(grpo, {"rewards.task": spies.use("vowels")}, data=rows)
    assert {each.system for each in run.results()} == {"untrained", "trained", "change"}


def test_rewards_choose_the_best_checkpoint_of_a_fine_tune_and_do_not_train_it(config):
    Path("early.py").write_text(
        "def score(run, batch): return [-abs(run.step - 2)] * batch.shape[0]"
    )
    changes = {"validate.every_updates": 1, "trainer.max_new_tokens": 2, "stop.updates": 4}
    plain = tiny.train(config, changes, out="plain")
    run = tiny.train(config, changes | {"rewards.early.use": "early.py:score"})
    assert run.record()["summary"]["best_step"] == 2 != plain.record()["summary"]["best_step"]
    assert tiny.metric(run, "losses/total") == tiny.metric(plain, "losses/total")
    assert "distill/reward" in tiny.events(run, "rewards_only_score")[0]["message"]


def test_a_finished_run_can_be_scored_by_rewards_later(config):
    run = tiny.train(config, max_new_tokens=4)
    results = rlkernel.evaluate(run, ["rewards.near.use=similarity"])
    assert {"reward near", "exact match", "kl"} <= {each.measure for each in results}


def test_predict_answers_each_row_as_if_alone_and_keeps_its_fields(grpo):
    tiny.train(grpo, {"rewards.task": spies.use("vowels"), "evaluate": False})
    rows = [{"id": n, "prompt": "Why " * n + "é?"} for n in (3, 0, 9, 3)]
    done = invoke("distill", "predict", "run", tiny.write_rows(rows, "q.jsonl"), "--out=a.jsonl")
    assert done.exit_code == 0, done.output
    with rlkernel_distill.chat("run") as chat:
        alone = [chat.reset() or chat.say(row["prompt"], max_new_tokens=6) for row in rows]
    expected = [row | {"prediction": text} for row, text in zip(rows, alone, strict=True)]
    assert lines("a.jsonl") == expected
    assert "cut off at 6 tokens" in done.stderr


@pytest.mark.parametrize(
    ("rows", "out", "words"),
    [
        ([{"prompt": "a"}], "a.csv", "must be a .jsonl file"),
        ([{"prompt": "a"}, {"topic": "b"}], "a.jsonl", "line 2"),
        ([{"prompt": "a", "prediction": "b"}], "a.jsonl", "rename that field"),
    ],
)
def test_predict_refuses_bad_rows_before_it_opens_the_run(rows, out, words):
    with pytest.raises(rlkernel.InputError, match=words):
        rlkernel_distill.predict("no run", tiny.write_rows(rows, "q.jsonl"), out=out)
    assert [file.name for file in Path().iterdir()] == ["q.jsonl"]


@pytest.mark.slow
def test_predict_replaces_a_file_only_with_force_and_never_the_runs_rows(config):
    tiny.train(config, {"evaluate": False})
    predict = ["distill", "predict", "run", tiny.write_rows([{"prompt": "a"}], "q.jsonl")]
    tiny.write_rows([{"mine": 1}], "a.jsonl")
    assert "--force" in invoke(*predict, "--out=a.jsonl").stderr
    for name in ("rows.jsonl", "q.jsonl", "run/events.jsonl"):
        assert "is an input" in invoke(*predict, f"--out={name}", "--force").stderr
    assert (lines("a.jsonl"), lines("rows.jsonl")) == ([{"mine": 1}], tiny.ROWS)
    assert invoke(*predict, "--out=a.jsonl", "--force", "--max-new-tokens=2").exit_code == 0
    assert "prediction" in lines("a.jsonl")[0]


def test_a_reward_that_fails_in_the_closing_evaluation_fails_it_by_name(grpo):
    Path("late.py").write_text("def score(batch): return [1 / (batch.shape[0] - 2)] * 8")
    with pytest.raises(rlkernel.RunError, match=r"update 3, reward 'late' .*division by zero"):
        tiny.train(grpo, {"rewards.late.use": "late.py:score"}, validation_share=0)


def test_a_shipped_sample_is_not_the_headline_of_a_run_on_the_users_pairs(config):
    pairs = [{"prompt": row["prompt"], "chosen": "Yes.", "rejected": "No."} for row in tiny.ROWS]
    changes = {"trainer.modules.ethics.data": tiny.write_rows(pairs, "pairs.jsonl")}
    assert tiny.train(config, changes, data=None).results()[0].measure == "ethics/score"


@pytest.mark.filterwarnings("error:invalid value")
def test_an_answer_that_no_reward_applies_to_is_not_counted_as_zero(grpo):
    Path("some.py").write_text("def score(completions, n, **_): return [k and -8 for k in n]")
    splits = ["train", "validation", "test"]
    rows = [{"prompt": f"{s} {n}", "split": s, "n": n} for s in splits for n in (None, None, 1)]
    run = tiny.train(grpo, {"rewards.task.use": "some.py:score"}, data=tiny.write_rows(rows))
    assert set(tiny.metric(run, "validation/score")) == {-8}
    assert [each["reward"] for each in lines("run/artifacts/answers.jsonl")] == [-8, None, None]
    assert "gave None" in tiny.events(run, "unscored_samples")[0]["message"]


def test_a_reward_that_applies_only_to_the_trained_models_answers_is_still_shown(grpo):
    source = "calls = []\ndef score(batch):\n    calls.append(1)\n"
    Path("once.py").write_text(source + "    return [1 if calls == [1] else None] * batch.shape[0]")
    run = tiny.train(grpo, {"evaluate": False})
    results = rlkernel.evaluate(run, ["rewards.once.use=once.py:score"], trust=True)
    assert [each.system for each in results if each.measure == "reward once"] == ["trained"]


def test_a_worked_example_keeps_its_earlier_turns():
    turns = zip(["system", "user", "assistant", "user"], "SABC", strict=True)
    messages = [{"role": role, "content": text} for role, text in turns]
    prompt = Prompt(Conversation(messages), "D", {})
    assert (
        "".join(each["content"] for each in prompt.conversation.after([prompt.worked]).messages)
        == "SABCDABC"
    )


def test_exported_weights_have_the_permissions_of_any_new_file(config):
    tiny.train(config, {"evaluate": False})
    rlkernel_distill.export("run", out="merged")
    files = [*Path("run/artifacts/adapter").iterdir(), *Path("merged").iterdir()]
    assert {file.stat().st_mode for file in files} == {Path("rows.jsonl").stat().st_mode}


def test_less_is_better_for_a_reward_with_a_negative_weight(grpo):
    run = tiny.train(grpo, {"rewards.length.weight": -1, "stop.updates": 1})
    better = {each.measure: each.better for each in run.results()}
    assert (better["reward length"], better["reward task"]) == ("lower", "higher")
