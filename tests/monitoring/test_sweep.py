"""Whole sweeps of the toy trainer, each run in a real process."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import optuna
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

import rlkernel
from rlkernel.testing import repeatable_metrics
from rlkernel_monitoring import sweep
from tests import toy
from tests.monitoring.workloads import events, toy_file, train, use
from tests.support import ROOT, command, invoke

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def workloads_can_be_imported(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)


def runs(folder="out"):
    found = sorted(Path(folder).glob("*/run.json"))
    return {file.parent.name: rlkernel.RunDirectory(file.parent) for file in found}


def starts(run):
    return [event["step"] for event in events(run, "start")]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_grid_ranks_by_validation_tests_the_winner_alone_and_can_grow():
    arguments = ["sweep", toy_file(), "seed=5", "--seeds", 2, "--jobs", 2, "--out", "out", "--try"]
    printed = invoke(*arguments, "trainer.lr=0.01,0.1").stdout
    made = runs()
    assert list(made) == [f"trial-00{trial}-seed-{seed}" for trial in (0, 1) for seed in (5, 6)]
    assert [bool(run.results()) for run in made.values()] == [False, False, True, True]
    alone = train("alone", "seed=6", "trainer.lr=0.01")
    assert repeatable_metrics(made["trial-000-seed-6"]) == repeatable_metrics(alone)
    mean = np.mean([run.record()["summary"]["best_value"] for run in list(made.values())[2:]])
    assert printed.splitlines()[2].split()[:4] == ["1", "trial-001", "0.1", f"{mean:.4g}"]
    assert "trial-001 leads beyond the seeds' spread" in printed
    assert "better than untrained" in printed
    best = rlkernel.run("out/best.yaml", out="best", quiet=True)
    assert best.results() == made["trial-001-seed-5"].results()

    before = {name: run.events() for name, run in made.items()}
    printed = invoke(*arguments, "trainer.lr=0.001,0.01,0.1").stdout
    assert len(runs()) == 6
    assert {name: run.events() for name, run in made.items()} == before
    assert printed.splitlines()[4].split()[:3] == ["3", "trial-002", "0.001"]

    for change, message in [
        (["trainer.samples=4,8"], "holds a sweep with --try trainer.lr=0.001,0.01,0.1"),
        (["trainer.lr=0.1,1"], "add to its lists"),
        (["trainer.lr=0.001,0.01,0.1", "stop.updates=9"], "stop.updates was 20, is 9"),
    ]:
        refused = invoke(*arguments, *change)
        assert (refused.exit_code, message in refused.stderr) == (2, True), refused.stderr


REWARD = """
def near(batch):
    return {}

def unused():
    import scale
"""


def test_trials_are_not_added_once_a_file_that_they_read_has_been_edited():
    Path("clips").mkdir()
    inputs = {
        "reward.py": REWARD.format("1 / 0"),
        "scale.py": "FACTOR = 1",
        "game.yaml": "examples: [floors.txt]",
        "floors.txt": "#.#",
        "clips/one.txt": "one",
    }
    for name, text in inputs.items():
        Path(name).write_text(text, "utf-8")
    trainer = use("Reader", data="clips", game="game.yaml")
    file = toy_file(trainer=trainer, rewards={"near": {"use": "reward.py:near"}}, evaluate=False)
    arguments = ["sweep", file, "--out", "out", "--try"]
    assert "no trial finished" in invoke(*arguments, "trainer.lr=0.1").stderr
    inputs["reward.py"] = REWARD.format("1.0")  # Nothing has a score yet, so it may be mended.
    Path("reward.py").write_text(inputs["reward.py"], "utf-8")
    assert invoke(*arguments, "trainer.lr=0.1").exit_code == 0

    best = Path("out/best.yaml").read_text("utf-8")
    for name, text in [*inputs.items(), ("out/best.yaml", best)]:
        Path(name).write_text(f"{text}\n\n", "utf-8")
        refused = invoke(*arguments, "trainer.lr=0.1,0.2")
        cause = "best.yaml has been edited" if text == best else f"{name.split('/')[0]} has changed"
        assert (refused.exit_code, cause in refused.stderr) == (2, True), refused.stderr
        assert (len(runs()), Path(name).read_text("utf-8")) == (1, f"{text}\n\n")
        Path(name).write_text(text, "utf-8")
    assert Path("out/best.yaml").read_text("utf-8") == best

    plan = json.loads(Path("out/sweep.json").read_bytes())
    del plan["files"]  # The runs' own records serve for a sweep that has none.
    Path("out/sweep.json").write_text(json.dumps(plan), "utf-8")
    Path("reward.py").write_text(REWARD.format("2.0"), "utf-8")
    assert "reward.py has changed" in invoke(*arguments, "trainer.lr=0.1,0.2").stderr
    Path("reward.py").write_text(inputs["reward.py"], "utf-8")
    assert "trial-000 ties with trial-001" in invoke(*arguments, "trainer.lr=0.1,0.2").stdout


def test_a_trial_finds_stdin_at_its_end_so_nothing_can_block_on_it():
    Path("reward.py").write_text("import sys\n" + REWARD.format("len(sys.stdin.read())"), "utf-8")
    file = toy_file(rewards={"near": {"use": "reward.py:near"}}, evaluate=False)
    assert sweep(file, tries=["trainer.lr=0.1"], out="out").best.score == 0


def test_a_search_prunes_weak_trials_and_gives_more_seeds_only_to_the_rest():
    options = {"tries": ["trainer.lr=1e-3..0.3"], "trials": 5, "seeds": 2, "out": "out"}
    result = sweep(toy_file(), ["evaluate=false"], **options)
    pruned = [trial for trial in result.trials if trial.status == "pruned"]
    assert pruned == result.trials[-len(pruned) :]
    for trial in pruned:
        [run] = trial.runs
        assert run.metrics()["steps"].step[-1] < 20
        assert run.record()["reason"].startswith("pruned")
    rates = [float(trial.settings["trainer.lr"]) for trial in result.trials]
    assert (rates[0], len(result.best.runs)) == (max(rates), 2)
    assert not any(run.results() for run in runs().values())
    storage = JournalStorage(JournalFileBackend("out/optuna.journal"))
    study = optuna.load_study(study_name=None, storage=storage)
    assert (len(study.trials), study.best_value) == (5, pytest.approx(result.best.score))


def test_a_trial_that_the_sampler_repeats_is_not_trained_twice():
    options = {"tries": ["trainer.samples=2..3"], "trials": 6, "prune": False, "out": "out"}
    result = sweep(toy_file(), ["evaluate=false"], **options)
    assert [trial.status for trial in result.trials] == ["finished", "finished"]
    assert len(runs()) == 2


def test_varied_rewards_are_ranked_by_the_metric_given_and_a_wrong_one_costs_nothing():
    fixed = {"far": {"use": toy.use("Near"), "goal": 0, "weight": 0}}
    file = toy_file(rewards=toy.config()["rewards"] | fixed, evaluate=False)
    options = {"tries": ["rewards.near.weight=0.1,1"], "out": "out", "jobs": 2}
    with pytest.raises(rlkernel.InputError, match="choose from validation/rewards/far, "):
        sweep(file, by="rewards/fra", **options)
    assert list(Path("out").iterdir()) == []
    result = sweep(file, by="rewards/far", **options)
    assert result.best.settings == {"rewards.near.weight": "0.1"}
    assert result.best.score == result.best.runs[0].metrics()["validation/rewards/far"].value[-1]
    assert "one seed" in result.lead
    result = sweep(file, by="rewards/far", minimize=True, **options)
    assert result.best.settings == {"rewards.near.weight": "1"}


def test_failed_runs_are_listed_the_rest_go_on_and_the_same_command_tries_them_again():
    file = toy_file(trainer=use("Brittle"), evaluate=False)
    arguments = ["sweep", file, "--try", "trainer.fault=refuse,raise,none,die", "--out", "out"]
    done = invoke(*arguments)
    assert done.exit_code == 0
    for line in [
        "trial-000-seed-0 failed: there is no such data",
        "trial-001-seed-0 failed: at update 7",
        "trial-003-seed-0 failed: its process was killed by signal 9",
    ]:
        assert line in done.stdout
    assert "fault: none" in Path("out/best.yaml").read_text("utf-8")
    Path("mended").touch()
    assert "failed" not in invoke(*arguments).output
    assert [run.status() for run in runs().values()] == ["finished"] * 4


def test_a_sweep_in_which_nothing_finishes_fails_and_its_folder_cannot_name_code_to_run():
    file = toy_file(trainer=use("Brittle"))
    arguments = ["sweep", file, "--try", "trainer.fault=raise", "--out", "out"]
    done = invoke(*arguments)
    assert (done.exit_code, "no trial finished" in done.stderr) == (1, True)
    assert not Path("out/best.yaml").exists()

    Path("theirs.py").write_text("open('imported', 'w')", "utf-8")
    config = Path("out/trial-000-seed-0/config.yaml")
    theirs = f"{Path('theirs.py').absolute()}:Near"
    config.write_text(config.read_text("utf-8").replace(toy.use("Near"), theirs), "utf-8")
    assert "is not this trial's" in invoke(*arguments).stderr
    plan = json.loads(Path("out/sweep.json").read_bytes())
    plan["first_settings"]["rewards.near.use"] = theirs
    Path("out/sweep.json").write_text(json.dumps(plan), "utf-8")
    assert invoke(*arguments).exit_code == 2
    assert not Path("imported").exists()


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_after_a_signal_no_run_is_left_training_and_the_same_command_goes_on(name):
    file = toy_file(trainer=use("Brittle", fault="hang"), evaluate=False)
    arguments = ["sweep", file, "--try", "trainer.lr=0.1,0.01", "--out", "out"]
    with subprocess.Popen(command(*arguments), stderr=subprocess.PIPE, text=True) as process:
        wait_until(Path("hanging").exists)
        process.send_signal(getattr(signal, name))
        said = process.stderr.read()
    if name == "SIGINT":
        assert (process.returncode, "the same command" in said) == (130, True)
    [run] = runs().values()
    wait_until(lambda: run.status() == "interrupted")
    Path("mended").touch()
    assert invoke(*arguments).exit_code == 0
    assert starts(run)[1] >= 7
    assert repeatable_metrics(run) == repeatable_metrics(rlkernel.run(file, quiet=True))


def test_two_processes_share_one_sweep_and_no_run_is_trained_twice():
    file = toy_file(trainer=use("Brittle", fault="hang"))
    arguments = command("sweep", file, "--try", "trainer.lr=0.01,0.1,0.03", "--out", "out")
    pair = [subprocess.Popen(arguments, stdout=subprocess.PIPE) for _ in "ab"]
    try:
        wait_until(lambda: [run.status() for run in runs().values()] == ["running"] * 2)
    finally:
        Path("mended").touch()
        first, second = (process.communicate(timeout=120)[0] for process in pair)
    assert first == second
    assert b"trial-001 on the test set" in first
    assert [starts(run) for run in runs().values()] == [[0], [0, 20], [0]]
