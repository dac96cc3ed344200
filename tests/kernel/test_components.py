import importlib.metadata
import json
import os
from pathlib import Path

import pytest

import rlkernel
from tests import toy
from tests.support import invoke, spawn

PLUGIN = '''
import attrs, rlkernel

@attrs.define
class Constant:
    """Pay the same for everything."""
    value: float = 1.0

    @rlkernel.hookimpl
    def compute_reward(self, batch):
        return self.value
'''


def test_an_entry_point_makes_a_component_usable_by_name(install):
    install("paying", PLUGIN, "[rlkernel.rewards]\nconstant = paying:Constant")
    run = rlkernel.run(toy.config(), ["rewards.Constant.weight=2", "rewards.constant.value=5"])
    metrics = run.metrics()
    assert metrics["rewards/constant"].value[0] == 5
    assert metrics["rewards/total"].value == pytest.approx(metrics["rewards/near"].value + 10)
    assert run.record()["versions"]["paying"] == "1.0"


def test_two_equal_instances_are_both_called():
    run = rlkernel.run(toy.config(), {"rewards.again.use": toy.use("Near")})
    metrics = run.metrics()
    assert metrics["rewards/total"].value == pytest.approx(2 * metrics["rewards/again"].value)


def test_a_class_can_be_given_from_python():
    run = rlkernel.run(toy.config(), {"trainer.use": toy.Climber, "rewards.near.use": toy.Near})
    assert run.config()["rewards"]["near"]["use"] == "rlkernel.testing.points:Near"


@pytest.mark.slow
def test_a_broken_package_is_listed_and_disturbs_only_runs_that_name_it(install):
    install("broken", "raise SystemExit('no licence')", "[rlkernel.rewards]\nbad = broken:Bad")
    assert "no licence" in invoke("plugins").stdout
    assert rlkernel.run(toy.config()).status() == "finished"
    with pytest.raises(rlkernel.InputError, match="'bad' from broken cannot be loaded"):
        rlkernel.run(toy.config(), ["rewards.bad.weight=1"])


def test_two_packages_with_one_name_are_both_named(install):
    for name in ("first", "second"):
        install(name, PLUGIN, f"[rlkernel.rewards]\nconstant = {name}:Constant")
    with pytest.raises(rlkernel.InputError, match="first and second both offer"):
        rlkernel.run(toy.config(), ["rewards.constant.weight=1"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    @rlkernel.hookimpl\n", "", "needs the decorator @rlkernel.hookimpl"),
        ("compute_reward", "compute_rewrd", "did you mean compute_reward"),
        ("compute_reward(self, batch)", "on_step(self)", "lacks the hook compute_reward"),
        ("batch)", "levels)", "levels"),
        ("batch)", "batch: dict)", "takes a dict, but would get a PointBatch"),
        ("batch)", "batch: 'AudioBatch')", "takes a AudioBatch, but would get a PointBatch"),
        ("value: float", "weight: float", "reserved key"),
        ("class Constant", "class Konstant", "did you mean 'Konstant'"),
        ("import attrs,", "import attrs,,", "cannot be imported: SyntaxError"),
    ],
)
def test_a_faulty_component_is_refused_before_a_folder_is_made(old, new, message):
    Path("mine.py").write_text(PLUGIN.replace(old, new))
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel.run(toy.config(), ["rewards.mine.use=mine.py:Constant"])
    assert not Path("runs").exists()


@pytest.mark.slow
def test_a_run_that_names_a_file_runs_it_again_only_with_trust():
    Path("mine.py").write_text(PLUGIN + "\nopen('imported', 'w').close()")
    rlkernel.run(toy.config(), ["rewards.mine.use=mine.py:Constant"], out="run")
    Path("imported").unlink()
    for verb in ("evaluate", "resume"):
        refused = spawn(verb, "run")
        assert (refused.returncode, "--trust" in refused.stderr) == (2, True)
    assert not Path("imported").exists()
    assert spawn("evaluate", "run", "--trust").returncode == 0
    assert Path("imported").exists()


@pytest.mark.slow
def test_help_describes_a_plugins_command_without_importing_it(install):
    source = '''
    import click
    print("imported")

    @click.command()
    def hello():
        """Greet the user."""
        click.echo("hello")
    '''
    site = install("greeter", source, "[rlkernel.commands]\nhello = greeter:hello")
    environment = os.environ | {"PYTHONPATH": str(site)}
    text = spawn("--help", env=environment).stdout
    assert "Greet the user." in text
    assert "imported" not in text
    assert spawn("hello", env=environment).stdout == "imported\nhello\n"


def test_a_field_of_state_may_stay_unset_until_the_start(install):
    source = PLUGIN.replace("value: float = 1.0", "model: object = attrs.field(init=False)")
    install("late", source.replace("self.value", "1"), "[rlkernel.rewards]\nlate = late:Constant")
    run = rlkernel.run(toy.config(), ["rewards.late.weight=1"])
    assert run.status() == "finished"


def test_a_private_field_is_no_option(install):
    source = PLUGIN.replace("value: float", "_value: float").replace("self.value", "self._value")
    install("closed", source, "[rlkernel.rewards]\nclosed = closed:Constant")
    checked = rlkernel.check(toy.config(), ["rewards.closed.weight=1"])
    assert checked["rewards"]["closed"] == {"use": "closed", "weight": 1}
    with pytest.raises(rlkernel.InputError, match="unknown key"):
        rlkernel.check(toy.config(), ["rewards.closed.value=2"])


def test_a_components_options_are_listed_by_its_name(install):
    install("paying", PLUGIN, "[rlkernel.rewards]\nconstant = paying:Constant")
    rows = [line.split() for line in invoke("plugins", "Constant").stdout.splitlines()]
    assert rows[2][:4] == ["rewards", "constant", "paying", "Pay"]
    assert rows[-1] == ["value", "number", "1.0"]
    assert "did you mean 'constant'" in invoke("plugins", "constnt").stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "run pcgrl/zelda",
        "run c.yaml rewards.level_quality.weight=1",
        "pcgrl generate",
        "plugins sb3",
        "new game mine",
    ],
)
def test_naming_what_is_ours_but_not_installed_says_which_package_has_it(monkeypatch, arguments):
    others = [each for each in importlib.metadata.distributions() if each.name != "rlkernel-pcgrl"]
    monkeypatch.setattr(importlib.metadata, "distributions", lambda: others)
    Path("c.yaml").write_text(json.dumps(toy.config()))
    result = invoke(*arguments.split())
    assert result.exit_code == 2
    assert "it is in rlkernel-pcgrl" in result.stderr


@pytest.mark.parametrize(
    ("attribute", "value"), [("reward_batch", "PointBatch"), ("distributed", "yes"), ("imports", 3)]
)
def test_an_attribute_of_the_wrong_type_is_refused_by_name(attribute, value, monkeypatch):
    monkeypatch.setattr(toy.Climber, attribute, value, raising=False)
    with pytest.raises(rlkernel.InputError, match=f"trainer: the attribute {attribute} must be"):
        rlkernel.config(toy.config(trainer={"use": toy.Climber}))
