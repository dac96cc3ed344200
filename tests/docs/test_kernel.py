"""The commands and code of the kernel's manual and of the README, run as they are printed."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel.cli.printing import print_evaluation
from tests import toy
from tests.docs.shell import pages, run_page
from tests.support import DOCS, ROOT, save_example
from tools.jobs import torchrun

SHORT = ["stop.updates=2", "trainer.n_envs=8", "trainer.episodes=4"]
PYTHON_BLOCKS = {
    "architecture.md": ["rlkernel.resume("],
    "run-directory.md": ["RunWriter.create"],
    "writing-plugins.md": [
        "# symmetry.py",
        "# novelty.py",
        "# test_rewards.py",
        "print_results(",
        "def closing_table",
        "def rename_weights",
        "rlkernel.track(",
    ],
}
"""Words from each Python block that a test below runs."""


def shorten(words):
    if "rewards.variety.weight=0.01" in words:  # In place of pip, which tests/project runs.
        words = [*words, "rewards.variety.use=variety/rlkernel_variety/__init__.py:score"]
    if words[:2] == ["pcgrl", "generate"]:
        return [*words, "-n", "2", "--raw"]
    if words[0] == "resume":
        return [re.sub(r"^stop.updates=.*", "stop.updates=3", word) for word in words]
    return [*words, *SHORT] if words[0] == "run" else words


def execute(page, holding):
    save_example(f"kernel/{page}", holding, "script.py")
    return runpy.run_path("script.py")


def test_every_command_and_python_block_is_run_below():
    with_commands = [page.name for page in pages("kernel")]
    assert with_commands == ["config.md", "results.md", "writing-plugins.md"]
    for page in (DOCS / "kernel").glob("*.md"):
        assert page.read_text("utf-8").count("```python") == len(PYTHON_BLOCKS.get(page.name, []))


@pytest.mark.slow
def test_the_readme_makes_levels_and_a_report():
    lines = (ROOT / "README.md").read_text("utf-8").splitlines()
    ours = [line for line in lines if not re.match("rlkernel (run )?(voice|distill)", line)]
    Path("README.md").write_text("\n".join(ours), "utf-8")
    run_page(Path("README.md"), shorten)
    assert Path("levels.png").is_file()
    assert "runs/zelda" in Path("report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_printed_recipe_trains_and_is_extended():
    run_page(DOCS / "kernel/config.md", shorten)
    run = rlkernel.RunDirectory("runs/mine")
    assert (run.config()["seed"], len(run.metrics()["steps"])) == (1, 3)


@pytest.mark.slow
def test_the_printed_keys_train():
    save_example("kernel/config.md", "name: zelda ", "config.yaml")
    assert rlkernel.run("config.yaml", SHORT).status() == "finished"


@pytest.mark.slow
def test_a_skipped_evaluation_is_printed_and_then_stored():
    trained, evaluated, _, resumed = run_page(DOCS / "kernel/results.md", shorten)
    assert "untrained" not in trained.stdout
    assert rlkernel.RunDirectory("runs/trial").verdict() in evaluated.stdout
    assert "untrained" in resumed.stdout


@pytest.mark.slow
def test_a_reward_trains_as_a_function_a_class_and_a_package():
    as_function, *_ = run_page(DOCS / "kernel/writing-plugins.md", shorten)
    assert as_function.stdout.endswith("--trust\n")
    runs = [rlkernel.RunDirectory(path).metrics() for path in Path("runs").iterdir()]
    for name in ("rewards/symmetry", "rewards/novelty", "rewards/variety"):
        assert [len(metrics[name]) for metrics in runs if name in metrics] == [2]
    assert rlkernel.RunDirectory("runs/symmetry").metrics()["rewards/symmetry"].value.any()
    Path("symmetry.py").unlink()  # Generating needs neither the reward nor trust.
    assert len(rlkernel_pcgrl.generate("runs/symmetry", 2, raw=True)) == 2


@pytest.mark.slow
def test_the_printed_tests_of_the_rewards_pass(tmp_path, monkeypatch):
    for module in ("symmetry", "novelty"):
        save_example("kernel/writing-plugins.md", f"# {module}.py", f"{module}.py")
        monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    names = execute("writing-plugins.md", "# test_rewards.py")
    tests = [each for name, each in names.items() if name.startswith("test_")]
    for test in tests:
        test(*[tmp_path][: test.__code__.co_argcount])
    assert len(tests) == 3


@pytest.mark.slow
def test_two_ranks_train_on_one_machine():
    page = (DOCS / "kernel/ranks.md").read_text("utf-8")
    words = shlex.split(re.search(r"-m rlkernel run pcgrl.*", page)[0])
    ended = torchrun(*words, *SHORT)
    assert ended.returncode == 0, ended.stderr
    assert rlkernel.RunDirectory("runs/zelda").record()["ranks"] == 2


@pytest.mark.parametrize(
    ("page", "folder"),
    [
        pytest.param("architecture.md", "runs/first", marks=pytest.mark.slow),
        ("run-directory.md", "runs/mine"),
    ],
)
def test_a_script_leaves_a_finished_run(page, folder):
    execute(page, *PYTHON_BLOCKS[page])
    assert rlkernel.RunDirectory(folder).status() == "finished"


def test_the_example_table_is_what_its_code_prints(capsys):
    results = execute("writing-plugins.md", "print_results(")["results"]
    capsys.readouterr()
    print_evaluation(results, step=1)
    save_example("kernel/results.md", "Verdict on", "table.txt")
    assert capsys.readouterr().out.split() == Path("table.txt").read_text("utf-8").split()


def test_the_users_rewards_are_reported_unweighted():
    closing_table = execute("writing-plugins.md", "def closing_table")["closing_table"]
    run = rlkernel.run(toy.config(), ["rewards.near.weight=2"], quiet=True)
    points = {"untrained": 1.0, "trained": 3.0}
    batches = {name: toy.PointBatch(points=np.full(8, at)) for name, at in points.items()}
    with rlkernel.load(run, trust=True) as trainer:
        rows = closing_table(trainer.run, [], batches)
    assert [(row.measure, row.value) for row in rows] == [("reward near", v) for v in (-4, 0, 4)]


def test_the_migration_renames_its_file():
    (migration,) = execute("writing-plugins.md", "def rename_weights")["MIGRATIONS"]
    Path("weights.json").write_text("[]")
    migration(Path(), {})
    assert [each.name for each in Path().glob("*.json")] == ["policy.json"]


def test_the_progress_example_reaches_its_total():
    names = execute("writing-plugins.md", "rlkernel.track(")
    assert (names["lengths"], names["phase"].done) == ([3, 3], names["phase"].total)
