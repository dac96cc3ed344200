"""No prompt that is tested is trained on, by any task of a run."""

from pathlib import Path

import pytest

import rlkernel
from rlkernel_distill import Record
from rlkernel_distill.modules.curiosity import Curiosity
from rlkernel_distill.modules.memory import Memory
from rlkernel_distill.modules.reasoning import Reasoning
from tests.distill import spies, tiny

PAIRS = [{"prompt": row["prompt"], "chosen": "Yes.", "rejected": "No."} for row in tiny.ROWS]
QUICK = {"stop.updates": 1, "evaluate": False}


def retyped(rows):
    return [row | {"prompt": f" {row['prompt'].upper()}\n"} for row in rows]


def prompts(run, overrides=()):
    """Of each task: its training, validation and test prompts, as they were first typed."""
    with rlkernel.load(run, overrides, trust=True) as trainer:
        return [
            [{row.text("prompt").strip().capitalize() for row in part} for part in parts]
            for rows in (task.dataset.rows for task in trainer.tasks)
            for parts in [(rows.train, rows.validation, rows.test)]
        ]


@pytest.mark.parametrize("algorithm", ["distillation", "grpo", "dpo"])
@pytest.mark.slow
def test_prompts_that_differ_in_case_or_white_space_fall_on_one_side(config, grpo, algorithm):
    rows = PAIRS if algorithm == "dpo" else tiny.ROWS
    start = grpo if algorithm == "grpo" else config
    data = tiny.write_rows(rows + retyped(rows))
    ((train, validation, test),) = prompts(tiny.train(start, QUICK, algorithm=algorithm, data=data))
    assert (len(train), len(validation), len(test)) == (21, 1, 2)
    assert len(train | validation | test) == 24


def test_test_data_is_kept_out_of_training_and_few_shot_examples_and_no_row_is_wasted(grpo):
    run = tiny.train(grpo, QUICK, test_data=tiny.write_rows(retyped(tiny.ROWS[:4]), "test.jsonl"))
    ((train, validation, test),) = prompts(run)
    assert test == {row["prompt"] for row in tiny.ROWS[:4]}
    assert train | validation == {row["prompt"] for row in tiny.ROWS[4:]}
    assert tiny.events(run, "held_out")[0]["removed"] == 4


def test_a_row_that_the_file_marks_for_the_test_is_not_trained_on_as_a_repeat(config):
    rows = tiny.ROWS + [row | {"split": "test"} for row in retyped(tiny.ROWS[:3])]
    ((train, validation, test),) = prompts(tiny.train(config, QUICK, data=tiny.write_rows(rows)))
    assert (len(train | validation), len(test), len(train | validation | test)) == (21, 3, 24)


@pytest.mark.slow
def test_a_module_and_the_main_rows_do_not_train_on_each_others_test_prompts(config):
    pairs = tiny.write_rows(retyped(PAIRS[:16]), "pairs.jsonl")
    test = tiny.write_rows(tiny.ROWS[:5], "test.jsonl")
    run = tiny.train(config, QUICK | {"trainer.modules.ethics.data": pairs}, test_data=test)
    main, module = prompts(run, ["rewards.near.use=similarity"])
    assert (len(main[2]), len(module[2])) == (5, 2)
    assert not (main[2] | module[2]) & set().union(*main[:2], *module[:2])
    assert set().union(*main, *module) == {row["prompt"] for row in tiny.ROWS}


@pytest.mark.slow
def test_a_later_test_set_loses_what_any_task_trained_on_though_the_rows_are_gone(config):
    extra = [row | {"prompt": f"Pair {n}"} for n, row in enumerate(PAIRS)]
    module = {"trainer.modules.ethics.data": tiny.write_rows(extra, "pairs.jsonl")}
    run = tiny.train(config, QUICK | module, validation_share=0, test_share=0)
    Path("rows.jsonl").unlink()
    later = [{"prompt": p, "completion": "So."} for p in ("Pair 3", tiny.ROWS[0]["prompt"], "New")]
    main, _ = prompts(run, [f"trainer.test_data={tiny.write_rows(later, 'test.jsonl')}"])
    assert main[2] == {"New"}


@pytest.mark.slow
def test_grpo_is_not_tested_on_what_its_initial_weights_were_trained_on(config, grpo):
    ((train, validation, _),) = prompts(tiny.train(config, QUICK, "sft"))
    more = tiny.write_rows(retyped(tiny.ROWS), "more.jsonl")
    ((_, _, test),) = prompts(tiny.train(grpo, QUICK, data=more, initial_weights="sft"))
    assert test
    assert not test & (train | validation)


def chat(*texts, **fields):
    roles = ["user", "assistant"] * len(texts)
    return {
        "messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)]
    } | fields


def chats(run):
    """The training, validation and test conversations, each as its texts."""
    with rlkernel.load(run, trust=True) as trainer:
        rows = trainer.tasks[0].dataset.rows
        return [
            [[message["content"] for message in row.items("messages")] for row in part]
            for part in (rows.train, rows.validation, rows.test)
        ]


def test_a_conversation_and_the_rows_that_are_its_earlier_turns_fall_on_one_side(config):
    whole = [[f"Why {n}?", "So.", "And?", "Thus.", "Sure?", "Yes."] for n in range(20)]
    rows = [chat(*texts[:end]) for texts in whole for end in (2, 4, 6)]
    parts = chats(tiny.train(config, QUICK, data=tiny.write_rows(rows)))
    assert [len(part) for part in parts] == [51, 3, 6]
    assert [len({texts[0] for texts in part}) for part in parts] == [17, 1, 2]


def test_a_greeting_that_opens_every_chat_is_not_tested_and_costs_no_chat(config):
    rows = [chat("Hi", "Hello.", f"Why {n}?", "So.") for n in range(20)]
    tests = [chat("hi", "Hey."), chat("How?", "Thus.")]
    files = {"data": tiny.write_rows(rows), "test_data": tiny.write_rows(tests, "test.jsonl")}
    run = tiny.train(config, QUICK, **files)
    (counts,) = tiny.events(run, "rows")
    assert (counts["train"], counts["validation"]) == (19, 1)
    assert chats(run)[2] == [["How?", "Thus."]]
    assert tiny.events(run, "seen_in_training")[0]["removed"] == 1


def test_with_two_prompts_nothing_is_held_out_and_the_run_says_so(config):
    run = tiny.train(config, data=tiny.write_rows(tiny.ROWS[:2] + retyped(tiny.ROWS[:2])))
    assert "nothing is held out" in tiny.events(run, "nothing_held_out")[0]["message"]
    assert not run.results()


@pytest.mark.parametrize(
    ("module", "row", "group"),
    [
        (Reasoning(), {"prompt": "P", "rationale": "R", "answer": "A"}, "P"),
        (Curiosity(), {"prompt": "P", "vague": True, "question": "Q"}, "P"),
        (
            Memory(),
            {"prompt": "P", "context": ["B", "C"], "evidence": [0], "answer": "A"},
            "P\nB\nC",
        ),
        (spies.Sign(), {"id": 7, "word": "W", "marked": True}, "True\nW"),
    ],
)
def test_a_modules_rows_are_held_out_by_their_prompt_and_not_their_answer(module, row, group):
    record = Record("row", row)
    module.read(record)
    assert module.group_of(record) == group
