"""Each template and each example, installed by pip and used as its README says."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rlkernel
from rlkernel.testing import tiny_config
from tests.support import ROOT, invoke

KINDS = ["reward", "loss", "module", "game", "observer", "env", "trainer"]
EXAMPLES = sorted(file.parent for file in ROOT.glob("examples/*/pyproject.toml"))


def python(*arguments, **options):
    ended = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, **options)
    assert ended.returncode == 0, (ended.stdout + ended.stderr).decode()
    return ended.stdout.decode()


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new packages")
    for kind in KINDS:
        assert invoke("new", kind, f"My-{kind}", "--out", folder / kind).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def site(made, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    quickly = ["--no-deps", "--no-build-isolation", "--no-index", "--target", site]
    python("pip", "install", *quickly, *made.iterdir(), *EXAMPLES)
    return site


@pytest.mark.slow
def test_each_package_passes_its_own_tests(made, site):
    tests = [*made.glob("*/tests"), *EXAMPLES]
    said = python(
        "pytest",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
        *tests,
        env=os.environ | {"PYTHONPATH": str(site)},
    )
    assert "skipped" not in said
    assert all(f"test_my_{kind}.py" in said for kind in KINDS)


def test_what_is_written_is_tidy(made):
    assert "passed" in python(
        "ruff", "check", "--isolated", "--line-length=100", "--select=B,E,F,W", made
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
def test_the_command_in_its_readme_runs(made, site, kind, monkeypatch):
    monkeypatch.syspath_prepend(site)
    readme = (made / kind / "README.md").read_text().splitlines()
    (command,) = (shlex.split(line)[1:] for line in readme if line.startswith("rlkernel run"))
    if kind == "module":
        tiny = tiny_config("distill", "inputs")["trainer"]
        command += [f"trainer.{role}={tiny[role]}" for role in ("student", "teacher")]
        command += ["trainer.cache.folder=cache"]
    elif kind != "trainer":
        command += ["trainer.n_envs=8", "trainer.episodes=4"]
    assert invoke(*command, "stop.updates=2", "--out", "run").exit_code == 0
    assert f"use: my_{kind}" in Path("run/config.yaml").read_text()
    assert f"rlkernel-my-{kind}" in invoke("plugins", f"my_{kind}").stdout


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("rewrd", "mine", "did you mean 'reward'"),
        ("reward", "../mine", "cannot be a name"),
        ("reward", "level_quality", "has the name 'level_quality' already"),
        ("reward", "pcgrl", "has the name 'pcgrl' already"),
        ("reward", "taken", "taken is a file"),
    ],
)
def test_a_package_that_could_not_work_is_not_written(kind, name, message):
    Path("taken").write_text("mine")
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel.new(kind, name)
    assert os.listdir() == ["taken"]  # noqa: PTH208
