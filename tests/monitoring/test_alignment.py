"""Runs of one job, from releases whose components had different options."""

import json
import tarfile
from pathlib import Path

import pytest
import yaml

from tests.support import invoke
from tools.jobs import ROOT

pytestmark = pytest.mark.slow


def stored(*names):
    for name in names:
        with tarfile.open(ROOT / f"tests/project/stored/{name}.tar.xz") as archive:
            archive.extractall(f"runs/{name}", filter="data")


def edit(name, section, **changes):
    file = Path("runs", name, "run/config.yaml")
    config = yaml.safe_load(file.read_bytes())
    config[section] |= changes
    file.write_text(yaml.safe_dump(config), "utf-8")


def configs():
    return [row["config"] for row in json.loads(invoke("runs", "--group", "--json").stdout)]


@pytest.mark.parametrize(
    "names",
    [
        ("format-2-preferences", "format-2-preferences-v2"),
        ("format-1-reward", "format-2-reward-v2"),
        ("format-1-pcgrl", "format-2-pcgrl", "format-2-pcgrl-v2"),
    ],
    ids=lambda names: names[0],
)
def test_an_old_and_a_new_run_of_one_job_are_one_config(names):
    stored(*names)
    assert len(configs()) == 1


def test_a_new_option_sets_runs_apart_unless_it_has_its_default():
    stored("format-1-reward", "format-2-reward-v2")
    edit("format-2-reward-v2", "trainer", generation_batch_size=2)
    assert [label.partition("trainer.")[2] for label in configs()] == [
        "generation_batch_size=null",
        "generation_batch_size=2",
    ]
    invoke("report", "runs")
    page = Path("report.html").read_text("utf-8")
    assert ">generation_batch_size=2<" in page
    assert "trainer.margin" not in page


def test_the_code_that_a_run_names_is_not_run_to_compare_it():
    names = "format-1-reward", "format-2-reward-v2"
    stored(*names)
    Path("mine.py").write_text("open('ran', 'w').close()", "utf-8")
    mine = f"{Path('mine.py').absolute()}:Mine"
    for name in names:
        edit(name, "rewards", mine={"use": mine, "goal": 1})
    assert len(configs()) == 1
    edit(names[0], "rewards", mine={"use": mine, "goal": 2})
    assert len(configs()) == 2
    edit(names[0], "trainer", algorithm=mine)
    assert len(configs()) == 2
    assert not Path("ran").exists()
