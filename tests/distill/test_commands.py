import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import rlkernel
import rlkernel_distill
from rlkernel.cli import main
from tests import toy
from tests.distill import tiny
from tests.support import invoke


@pytest.mark.slow
def test_gpt2_is_distilled_into_distilgpt2_from_the_command_line():
    done = invoke(
        *("run", "distill/chat", "--out", "run", "device=cpu", "stop.updates=3"),
        *("trainer.student=distilbert/distilgpt2", "trainer.teacher=openai-community/gpt2"),
        *("trainer.cache.folder=cache", "trainer.batch_size=3", "trainer.learning_rate=1e-3"),
    )
    run = rlkernel.RunDirectory("run")
    assert done.exit_code == 0
    assert "Next: rlkernel distill chat run" in done.stdout
    assert not tiny.events(run, "plain_path")
    assert tiny.results(run)["change", "kl"].value < 0


@pytest.mark.slow
def test_evaluate_repeats_the_runs_own_table_and_writes_nothing(config):
    run = tiny.train(config)
    shutil.rmtree("cache")
    rows = json.loads(invoke("evaluate", "run", "--json").stdout)
    assert [row["value"] for row in rows] == pytest.approx([each.value for each in run.results()])
    assert all(row["low"] <= row["high"] for row in rows)
    assert not Path("cache").exists()


@pytest.mark.slow
def test_chat_shows_the_base_and_the_teacher_beside_the_student(config):
    tiny.train(config, {"stop.updates": 10})
    with rlkernel_distill.chat("run") as chat:
        replies = {
            to: chat.say("Hi", to, max_new_tokens=8) for to in ("student", "base", "teacher")
        }
    shown = invoke(
        "distill", "chat", "run", "--prompt=Hi", "--base", "--teacher", "--max-new-tokens=8"
    )
    assert len(set(replies.values())) == 3
    expected = "".join(f"{to}: {reply}\n\n" for to, reply in replies.items())
    assert shown.stdout == rlkernel.printable(expected, lines=True)


@pytest.mark.slow
def test_chat_remembers_earlier_lines_and_needs_neither_rows_nor_the_teachers_weights(
    config, teacher
):
    tiny.train(config, teacher=str(shutil.copytree(teacher, "teacher")))
    shutil.rmtree("teacher")
    Path("rows.jsonl").unlink()
    arguments = ["distill", "chat", "run", "--max-new-tokens=8"]
    once, twice = (CliRunner().invoke(main, arguments, input=text) for text in ("Hi\n", "Hi\n\nHi"))
    assert twice.exit_code == 0
    assert twice.stdout.startswith(once.stdout)
    assert twice.stdout not in (once.stdout, once.stdout * 2)


@pytest.mark.slow
def test_independent_prompts_are_each_answered_as_if_asked_alone(config):
    tiny.train(config)
    chat = ["distill", "chat", "run", "--max-new-tokens=8", "--system=Be brief."]
    prompts = ["--prompt=Hi", "--prompt=Où?"]
    alone = "".join(invoke(*chat, prompt).stdout for prompt in prompts)
    piped = CliRunner().invoke(main, [*chat, "--independent"], "Hi\r\nOù?\r\n".encode("utf-8-sig"))
    assert invoke(*chat, *prompts, "--independent").stdout == piped.stdout == alone
    assert invoke(*chat, *prompts).stdout != alone
    assert "history" in invoke("distill", "chat", "--help").stdout


def test_a_reply_keeps_its_lines_and_cannot_command_the_terminal(config, monkeypatch):
    tiny.train(config)
    monkeypatch.setattr(rlkernel_distill.Encoder, "decode", lambda *_: "a\x1b]0;b\x07\rc\n\td")
    shown = invoke("distill", "chat", "run", "--prompt=Hi", "--max-new-tokens=1")
    assert shown.stdout == "a\\x1b]0;b\\x07\\rc\n\td\n"


def test_export_leaves_a_folder_that_holds_something_alone(config):
    tiny.train(config)
    Path("merged").mkdir()
    assert invoke("distill", "export", "run", "--out", "merged").exit_code == 0
    again = invoke("distill", "export", "run", "--out", "merged")
    assert (again.exit_code, "not empty" in again.stderr) == (2, True)
    assert {"config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"} <= {
        path.name for path in Path("merged").iterdir()
    }


def test_a_run_of_another_trainer_is_refused():
    rlkernel.run(toy.config(), out="run", quiet=True)
    refused = invoke("distill", "chat", "run", "--trust")
    assert (refused.exit_code, "another kind of run" in refused.stderr) == (2, True)


@pytest.mark.slow
def test_a_bad_row_is_refused_before_transformers_is_even_imported():
    script = """
import sys, rlkernel
try:
    rlkernel.run("distill/skills", ["trainer.modules.empathy.data=rows.jsonl"], quiet=True)
except rlkernel.InputError as error:
    print(error, {"peft", "transformers"} & sys.modules.keys())
"""
    tiny.write_rows([{"prompt": "a"}])
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "line 1: `choices` is missing" in done.stdout
    assert done.stdout.endswith("set()\n")
