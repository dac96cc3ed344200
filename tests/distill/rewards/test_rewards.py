"""The shipped rewards, and functions that were written for TRL."""

import json
from pathlib import Path

import numpy as np
import pytest

import rlkernel
from rlkernel_distill import TextBatch
from rlkernel_distill.rewards.exact_match import exact_match
from rlkernel_distill.rewards.json_schema import JsonSchema
from rlkernel_distill.rewards.length import Length
from rlkernel_distill.rewards.regex import Regex
from rlkernel_distill.rewards.similarity import similarity
from tests.distill import tiny

ORDER = '{"count": 2, "item": "figs"}'
SCHEMA = {"type": "object", "required": ["count"], "properties": {"count": {"type": "integer"}}}


def scores(reward, completions, answer=None, *, columns=None, cut_off=False, **options):
    size = len(completions)
    batch = TextBatch(
        prompts=["?"] * size,
        completions=completions,
        completion_ids=[[7] * len(text) + [0] for text in completions],
        truncated=np.full(size, cut_off),
        answers=[answer] * size,
        columns=columns or {"answer": [answer] * size},
    )
    if not isinstance(reward, type):
        return reward(batch, **options)
    made = reward(**options)
    getattr(made, "on_start", lambda: None)()
    return made.compute_reward(batch)


def test_the_calls_of_a_message_match_in_any_order_and_true_is_not_1():
    def call(name, **arguments):
        return {"type": "function", "function": {"name": name, "arguments": arguments}}

    wanted = [call("light", room="hall", on=True) | {"id": "a"}, call("lock")]
    made = [[call("lock"), call("light", on=on, room="hall")] for on in (True, 1)] + [wanted[1:]]
    batch = TextBatch(
        prompts=["?"] * 3,
        completions=["Wait."] * 3,
        completion_ids=[[0]] * 3,
        truncated=np.full(3, False),
        answers=[""] * 3,
        columns={"messages": [None] * 3},
        messages=[[{"role": "assistant", "content": "Wait.", "tool_calls": c}] for c in made],
        reference_calls=[wanted] * 3,
    )
    assert exact_match(batch) == [1, 0, 0]
    assert similarity(batch) == [1, (1 + 0.75) / 2, 0.5]


def test_exact_match_forgives_only_space_around_and_case_if_asked():
    texts = [" Plum\n", "plum", "Plum."]
    assert scores(exact_match, texts, "Plum") == [1, 0, 0]
    assert scores(exact_match, texts, "Plum", ignore_case=True) == [1, 1, 0]
    assert scores(exact_match, texts) == [None] * 3
    assert scores(exact_match, ["7", "7"], columns={"n": [7, None]}, column="n") == [1, None]


def test_a_json_object_matches_in_any_layout_but_only_with_the_same_values():
    texts = ['{\n  "item": "figs",\n  "count": 2\n}', ORDER.replace("2", '"2"'), ORDER + "."]
    texts += [ORDER.replace("2", "2.0"), ORDER.replace("}", ', "city": null}')]
    assert scores(exact_match, texts, ORDER) == [1, 0, 0, 0, 0]


def test_a_missing_column_is_named():
    with pytest.raises(rlkernel.InputError, match="did you mean 'label'"):
        scores(exact_match, ["a"], columns={"label": ["a"]}, column="lable")
    with pytest.raises(rlkernel.InputError, match="the rows have only prompt"):
        scores(similarity, ["a"], columns={"prompt": ["a"]})


def test_similarity_rises_with_each_step_towards_the_answer():
    steps = ["Sure!", '{count: 2, "item": "figs"}', '{"count": 3, "item": "nuts"}']
    steps += ['{"count": 2, "item": "nuts"}', ORDER]
    found = scores(similarity, steps, ORDER)
    assert found == sorted(set(found))
    assert found[-1] == 1


def test_regex_matches_the_whole_unless_told_otherwise():
    texts = ["42\n", "It is 42", "none"]
    assert scores(Regex, texts, pattern=r"\d+") == [1, 0, 0]
    assert scores(Regex, texts, pattern=r"\d+", whole=False) == [1, 1, 0]
    with pytest.raises(ValueError, match="not a regular expression"):
        scores(Regex, texts, pattern="(")


def test_json_must_be_strict_and_fit_its_schema():
    Path("schema.json").write_text(json.dumps(SCHEMA))
    texts = [ORDER, '{"count": "2"}', f"```json\n{ORDER}\n```", '{"count": NaN}', "7", "[" * 9999]
    for schema in (SCHEMA, Path("schema.json")):
        assert scores(JsonSchema, texts, schema=schema) == [1, 0.25, 0, 0, 0, 0]
    with pytest.raises(rlkernel.InputError, match="is not a JSON Schema"):
        scores(JsonSchema, texts, schema={"type": "thing"})


def test_length_falls_off_outside_its_range():
    texts = ["", "a", "a b", "a b c", "a b c d e f"]
    assert scores(Length, texts, min=2, max=3) == [0, 0.5, 1, 1, 0.5]
    assert scores(Length, ["abcd"], max=2, unit="tokens") == [0.5]
    assert scores(Length, ["a"], cut_off=True) == [0]


def for_trl(grpo, source, rows):
    Path("trl.py").write_text(source)
    changes = {"rewards.task.use": "trl.py:score", "stop.updates": 1, "evaluate": False}
    options = {"batch_size": len(rows), "validation_share": 0, "test_share": 0}
    return tiny.train(grpo, changes, data=tiny.write_rows(rows), **options)


SPY = """
import json

def score(prompts, completions, Topic, **kwargs):
    given = [prompts[0], completions[0], Topic[0], kwargs["completion_ids"][0]]
    open("given.json", "w").write(json.dumps([*given, kwargs["trainer_state"].global_step]))
    return [0.0] * len(completions)
"""


@pytest.mark.parametrize("prompt", ["Hi", [{"role": "user", "content": "Hi"}]])
def test_a_function_for_trl_gets_columns_by_name_and_messages_for_messages(grpo, words, prompt):
    for_trl(grpo, SPY, [{"prompt": prompt, "Topic": {"n": 1}}])
    given, completion, topic, ids, step = json.loads(Path("given.json").read_text())
    text = words.decode(ids, skip_special_tokens=True)
    assert (given, topic, step) == (prompt, {"n": 1}, 0)
    assert completion == (text if prompt == "Hi" else [{"role": "assistant", "content": text}])


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_none_means_that_a_reward_does_not_apply(grpo, kind):
    source = f"{kind} score(completions, n, **_): return [each and float(each) for each in n]"
    run = for_trl(grpo, source, [{"prompt": "a", "n": 3}, {"prompt": "b"}])
    assert tiny.metric(run, "rewards/task") == [3]


def test_a_column_that_the_rows_lack_is_named(grpo):
    with pytest.raises(rlkernel.InputError, match="needs 'solution', and is given only"):
        for_trl(grpo, "def score(completions, solution): pass", [{"prompt": "a"}])


@pytest.mark.parametrize("pattern", ["[0-9]", "[A-Z][a-z]+"])
def test_a_pattern_that_yaml_takes_for_a_list_gets_the_hint_to_quote_it(pattern):
    with pytest.raises(rlkernel.InputError, match="needs quotes of its own"):
        rlkernel.config("distill/reward", [f"rewards.regex.pattern={pattern}"])
    assert pattern in rlkernel.config("distill/reward", [f"rewards.regex.pattern='{pattern}'"])
