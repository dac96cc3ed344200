"""Runs with ``env.use=tools``."""

import json
import shutil
from pathlib import Path

import pytest

import rlkernel
import rlkernel_distill
from tests.distill import servers, tiny
from tests.distill.episodes import doors

# They show the form of a call, and nothing of which door is right.
EXAMPLES = [
    doors.example(f"Door {100 + n}. It is {colour}.", way)
    for n in range(4)
    for colour in ("red", "blue")
    for way in ("left", "right")
]


def recipe(student, folder=Path()):
    trainer = {
        "use": "distill",
        "algorithm": "expert_iteration",
        "student": student,
        "student_dtype": "float32",
        "data": str(tiny.write_rows(doors.jobs(), folder / "jobs.jsonl")),
        "test_share": 0.25,
        "max_new_tokens": 72,
        "batch_size": 8,
        "learning_rate": 0.005,
        "checks": False,
    }
    env = {"use": "tools", "factory": f"{doors.__file__}:Doors", "max_turns": 3}
    return {"device": "cpu", "env": env, "trainer": trainer}


@pytest.fixture(scope="module")
def caller(tmp_path_factory, words):
    """A model that calls `go`, either way."""
    folder = tmp_path_factory.mktemp("caller")
    student = tiny.save_model(
        folder / "student", words=words, hidden_size=64, head_dim=16, initializer_range=0.05
    )
    options = {"examples": tiny.write_rows(EXAMPLES, folder / "examples.jsonl"), "train": "all"}
    changes = {"trainer.sft_updates": 150, "trainer.rounds": 0, "evaluate": False}
    options |= {"sft_rate_factor": 1, "rehearse": False}
    run = tiny.train(recipe(student, folder), changes, folder / "run", **options)
    return str(run.path / "artifacts/model")


@pytest.fixture
def config(caller):
    return recipe(caller)


def answers(run):
    return list(map(json.loads, (run.path / "artifacts/answers.jsonl").read_bytes().splitlines()))


@pytest.mark.slow
def test_the_search_teaches_what_the_examples_do_not(config):
    examples = tiny.write_rows(EXAMPLES[:2], "examples.jsonl")
    run = tiny.train(config, examples=examples, sft_updates=2, sft_rate_factor=1, rounds=6)
    success = {
        system: row for (system, measure), row in tiny.results(run).items() if measure == "success"
    }
    assert list(success)[:4] == ["untrained", "few-shot", "SFT alone", "trained"]
    assert success["trained"].value == 1 > success["SFT alone"].value
    assert tiny.metric(run, "episodes/success_after_search")[0] == 1
    assert {each["end"] for each in answers(run)} == {"answered"}
    assert "→ ok\nDone." in tiny.events(run, "samples")[-1]["samples"][0]["completion"]

    again = rlkernel.evaluate(run.path, trust=True)
    assert [(each.system, each.value) for each in again] == [
        (each.system, each.value) for each in run.results()
    ]
    with rlkernel_distill.chat(run.path) as chat:  # It needs no trust, and has the tools.
        chat.say("Door 7. It is blue.")
        assert chat.tool_calls() == [doors.call("go", way="right")]
    (tool,) = json.loads((run.path / "artifacts/tools.json").read_bytes())
    assert tool["function"]["name"] == "go"
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel.evaluate(run.path)


@pytest.mark.slow
def test_grpo_plays_episodes_too_and_initial_weights_are_the_baseline(config):
    first = tiny.train(config, {"stop.updates": 2}, "first", algorithm="grpo", batch_size=2)
    assert all(0 < each < 1 for each in tiny.metric(first, "episodes/success"))
    assert all(tiny.metric(first, "grad_norm"))
    run = tiny.train(config, initial_weights="first", rounds=1, steps_per_batch=1)
    assert (
        tiny.results(run)["SFT alone", "success"].value
        == tiny.results(first)["trained", "success"].value
    )


def test_rehearsal_adds_a_general_answer_to_every_second_update(config):
    options = {
        "examples": tiny.write_rows(EXAMPLES, "examples.jsonl"),
        "sft_updates": 2,
        "rounds": 0,
    }
    plain, rehearsed = (
        tiny.metric(
            tiny.train(config, {"evaluate": False}, f"{on}", rehearse=on, **options), "steps"
        )
        for on in (False, True)
    )
    assert plain[0] == rehearsed[0]
    assert plain[1] < rehearsed[1]


def test_a_reward_written_for_trl_gets_the_messages_and_the_environments(config):
    Path("score.py").write_text(
        "def score(completions, environments, colour, **kwargs):\n"
        "    assert [each.colour for each in environments] == colour\n"
        "    roles = ([message['role'] for message in each] for each in completions)\n"
        "    return [2.0 * (each == ['assistant', 'tool', 'assistant']) for each in roles]\n"
    )
    run = tiny.train(config, {"rewards.task.use": "score.py:score"}, rounds=0)
    assert {each["reward"] for each in answers(run)} == {2, 3}


def test_a_reward_written_for_trl_may_take_only_the_environments(config):
    Path("score.py").write_text(
        "def score(environments, **kwargs):\n"
        "    return [10 * len(each.opened) for each in environments]\n"
    )
    run = tiny.train(config, {"rewards.task.use": "score.py:score"}, rounds=0)
    assert {each["reward"] for each in answers(run)} == {10, 11}


def test_plain_functions_are_tools_and_are_found_from_any_folder(config):
    Path("mine.py").write_text(
        "from json import dumps\n\n"
        "def go(way: str):\n"
        '    """Go.\n\n    Args:\n        way: Which.\n    """\n'
        "    return _answer()\n\n"
        "def _answer():\n"
        "    return 'ok'\n"
    )
    rows = [{"prompt": f"Door {n}. It is red.", "answer": "Done."} for n in range(12)]
    changes = {"env.factory": None, "env.functions": "mine.py", "rewards.exact_match.weight": 1}
    run = tiny.train(config, changes, rounds=0, data=tiny.write_rows(rows))
    assert tiny.results(run)["trained", "success"].value == 1
    assert run.config()["env"]["functions"] == str(Path("mine.py").resolve())


def test_jobs_that_share_a_prompt_are_held_out_by_their_other_columns(config):
    rows = [{"prompt": "Door.", "colour": "red", "seed": n} for n in range(20)]
    run = tiny.train(config, rounds=0, data=tiny.write_rows(rows))
    assert len(answers(run)) == 5


def test_jobs_that_are_all_the_same_are_held_out_one_by_one(config):
    run = tiny.train(
        config, rounds=0, data=tiny.write_rows([{"prompt": "Go.", "colour": "red"}] * 20)
    )
    assert len(answers(run)) == 5
    assert "all rows are the same" in tiny.events(run, "fields")[-1]["message"]


def test_an_example_of_a_test_job_is_not_trained_on(config):
    rows = [row | {"split": "test" if n < 2 else "train"} for n, row in enumerate(doors.jobs(8))]
    examples = [doors.example(f"Door {n}.", "left") for n in range(4)]
    files = {"data": tiny.write_rows(rows), "examples": tiny.write_rows(examples, "worked.jsonl")}
    run = tiny.train(config, {"evaluate": False}, rounds=0, sft_updates=1, **files)
    assert [each["removed"] for each in tiny.events(run, "held_out")] == [2]


def test_a_teachers_successes_become_examples_and_a_resume_needs_no_teacher(config):
    def reply(_prompt, body):
        asked, *rest = body["messages"]
        if rest and rest[-1]["content"] == "ok":
            return servers.completion("Done.")
        if "red" in asked["content"]:  # It fumbles first.
            return doors.as_openai("go", way="left" if rest else "up")
        return doors.as_openai("go", way="left")

    with servers.stand_in() as server:
        server.reply = reply
        teacher = {"teacher": "big", "endpoint": {"base_url": server.url}, "teacher_jobs": 8}
        changes = {"trainer.cache.folder": "cache", "evaluate": False}
        run = tiny.train(config, changes, sft_updates=1, rounds=0, **teacher)
    rows = list(map(json.loads, (run.path / "teacher.jsonl").read_bytes().splitlines()))
    (event,) = tiny.events(run, "teacher_episodes")
    assert 0 < event["kept"] == len(rows) < 8
    assert all("red" in row["messages"][0]["content"] for row in rows)
    assert [each.get("weight") for each in rows[0]["messages"][1::2]] == [0, None, None]
    assert server.requests[0]["tools"] == rows[0]["tools"]
    shutil.rmtree("cache")
    rlkernel.resume(run.path, {"trainer.rounds": 1}, trust=True, quiet=True)
    assert tiny.metric(run, "episodes/success")


def test_a_local_teacher_plays_too(config, caller):
    changes = {"trainer.cache.folder": "cache", "evaluate": False}
    run = tiny.train(config, changes, teacher=caller, teacher_jobs=4, sft_updates=1, rounds=0)
    assert tiny.events(run, "teacher_episodes")[0]["kept"] >= 2


BAD_CODE = """
class NoReset:
    def go(self): "Go."

class NoReward:
    def reset(self): ...
    def go(self): "Go."

class NoHints(NoReward):
    def get_reward(self): ...
    def tidy(self, shelf): ...

class Fussy(NoReward):
    def reset(self, colour): return {}[colour]
    def get_reward(self): ...
"""


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"env.factory": "bad.py:NoRest"}, "has no 'NoRest'; did you mean"),
        ({"env.factory": "bad.py"}, "is not a class"),
        ({"env.factory": "bad.py:NoReset"}, "needs a method reset"),
        ({"env.factory": "bad.py:NoReward"}, "episodes need a reward"),
        ({"env.factory": "bad.py:NoHints"}, "the tool tidy needs type hints"),
        ({"env.factory": "bad.py:Fussy"}, r"line \d+: the environment's reset failed: KeyError"),
        ({"env.factory": None}, r"line \d+: the environment's reset needs goal, people, rooms"),
        ({"trainer.data": None}, "trainer.data: is required"),
        ({"trainer.max_length": 100}, "raise trainer.max_length"),
        ({"trainer.examples": "typo.jsonl"}, "line 1: env has no tool 'goo'; did you mean"),
        ({"trainer.examples": "jobs.jsonl"}, "an example needs the assistant's messages"),
        ({"trainer.algorithm": "dpo"}, "with the algorithm expert_iteration or grpo"),
        ({"env": None}, "add env.use=tools"),
    ],
)
def test_a_mistake_is_named(config, changes, cause):
    Path("bad.py").write_text(BAD_CODE)
    asked = {"role": "user", "content": "Hi"}
    tiny.write_rows([{"messages": [asked, doors.calling(doors.call("goo"))]}], "typo.jsonl")
    with pytest.raises(rlkernel.InputError, match=cause):
        tiny.train(config, changes)
