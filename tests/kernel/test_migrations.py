"""A trainer's later version opens what its earlier one stored, and changes none of it."""

import json
from pathlib import Path

import attrs
import pytest

import rlkernel
from tests import toy


@attrs.define
class Changing(toy.Climber):
    """The tests give it migrations, as a later release would."""


def double(folder, config):
    point, _ = json.loads((folder / "point.json").read_text())
    (folder / "point.json").write_text(json.dumps([2 * point, config["trainer"]["samples"]]))


@pytest.fixture
def run():
    return rlkernel.run(toy.config(trainer={"use": Changing}), quiet=True)


def point(run):
    with rlkernel.load(run, checkpoint="last", trust=True) as trainer:
        return trainer.point


def test_each_migration_since_a_checkpoints_version_runs_once_on_a_copy(run, monkeypatch):
    before = point(run)
    monkeypatch.setattr(Changing, "migrations", [double], raising=False)
    assert point(run) == point(run) == 2 * before
    with run.migrated([double, double], "last") as folder:
        assert json.loads((folder / "point.json").read_text())[0] == 4 * before
    rlkernel.resume(run, ["stop.updates=21"], trust=True, quiet=True)
    resumed = run.metrics()["point"].value[-1]
    assert point(run) == resumed > 1.3 * before
    monkeypatch.setattr(Changing, "migrations", [double, double])
    assert point(run) == 2 * resumed
    monkeypatch.setattr(Changing, "migrations", [])
    with pytest.raises(rlkernel.InputError, match=r"version 2 .* upgrade"):
        point(run)


def test_an_option_that_is_gone_is_ignored_where_its_component_says_so(run, monkeypatch):
    file = Path(run.path, "config.yaml")
    file.write_text(file.read_text().replace("  samples:", "  momentum: 0\n  samples:"))
    obsolete = staticmethod(lambda given: ["momentum"] * (given.get("momentum") == 0))
    monkeypatch.setattr(Changing, "obsolete_options", obsolete, raising=False)
    assert rlkernel.evaluate(run, trust=True) == run.results()
    with pytest.raises(rlkernel.InputError, match="momentum: unknown key"):
        rlkernel.evaluate(run, ["trainer.momentum=0.9"], trust=True)
