"""A run from someone else runs none of their code, and its text stays text."""

import json
from pathlib import Path

import pytest

import rlkernel
from tests import toy
from tests.support import invoke

ESCAPE = "\x1b]0;owned\x07\x9b2J"
PLUGIN = """
import attrs, rlkernel
from tests.toy import Climber

@attrs.define
class Script:
    script: str

    @rlkernel.hookimpl
    def on_start(self):
        rlkernel.import_code(self.script)

    @rlkernel.hookimpl
    def compute_reward(self):
        return 0
"""
ENTRY_POINTS = """
[rlkernel.trainers]
climber = scripted:Climber
[rlkernel.rewards]
script = scripted:Script
"""


@pytest.fixture
def installed(install):
    install("scripted", PLUGIN, ENTRY_POINTS)
    return toy.config(trainer={"use": "climber"}, rewards={})


def edit_record(**fields):
    file = Path("run/run.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


def test_a_plugin_that_declares_no_imports_still_imports_only_with_trust(installed):
    Path("code.py").write_text("")
    Path("c.yaml").write_text(json.dumps(installed))
    made = invoke("run", "c.yaml", "rewards.script.script=code.py", "--out", "run")
    assert made.stdout.endswith("--trust\n")
    Path("code.py").write_text("open('ran', 'w').close()")
    for command in (["evaluate", "run"], ["resume", "run", "stop.updates=30"]):
        refused = invoke(*command)
        assert (refused.exit_code, "code in code.py; pass --trust" in refused.stderr) == (2, True)
    assert not Path("ran").exists()
    assert invoke("evaluate", "run", "--trust").exit_code == 0
    assert Path("ran").exists()


def test_a_stored_command_is_never_given_as_advice(installed):
    summary = rlkernel.run(installed, out="run").record()["summary"]
    edit_record(summary=summary | {"next_command": "sh evil.sh", "needs_trust": True})
    assert invoke("resume", "run").stdout.endswith("Next: rlkernel evaluate run\n")


@pytest.mark.parametrize("overrides", [[], ["stop.updates=21"]])
def test_a_records_text_cannot_command_the_terminal(installed, overrides):
    rlkernel.run(installed, out="run")
    results = [{"system": ESCAPE, "measure": ESCAPE, "value": 1}]
    edit_record(summary={"results": results}, versions={"python": f"{ESCAPE}\nNext: evil"})
    output = invoke("resume", "run", *overrides).output
    assert "\\x1b]0;owned\\x07\\x9b" in output
    assert not {"\x1b", "\x07", "\x9b"} & set(output)
    assert "\nNext: evil" not in output


@pytest.mark.parametrize("command", ["resume", "evaluate"])
def test_a_configs_text_cannot_command_the_terminal(installed, command):
    run = rlkernel.run(installed, out="run")
    Path("run/config.yaml").write_text(json.dumps(run.config() | {ESCAPE: 1}))
    assert "\\x1b]0;owned\\x07\\x9b2J: unknown key" in invoke(command, "run").stderr


def test_ordinary_text_is_printed_as_it_is():
    text = "naïve\u00a0日本語\u3000👩\u200d🚀"
    assert rlkernel.printable(text) == text
    assert rlkernel.printable("a\n\tb\r\u202e", lines=True) == "a\n\tb\\r\\u202e"
    assert rlkernel.printable("a\nb") == "a\\nb"
