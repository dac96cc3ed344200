"""What a sweep checks and decides before any run starts."""

from pathlib import Path
from unittest import mock

import optuna
import pytest

import rlkernel
from rlkernel_monitoring import sweep
from rlkernel_monitoring.sweeps.folder import STUDY, SweepFolder
from rlkernel_monitoring.sweeps.slots import share_out
from rlkernel_monitoring.sweeps.space import Range, Space
from rlkernel_monitoring.sweeps.study import Study
from tests.monitoring.workloads import mark_as_sweep, toy_file, use
from tests.support import invoke

TALKER = f"trainer.use={use('Talker')['use']}"


def space(*tries, overrides=()):
    return Space.parse(toy_file(), overrides, tries)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--try trainer.lr", "KEY=A,B,C for a list"),
        ("--try trainer.lr=1,,2", "KEY=A,B,C for a list"),
        ("--try trainer.lr=1..2,3", "KEY=A,B,C for a list"),
        ("--try trainer.lr=2..1", "from low to high"),
        ("--try trainer.sampels=1,2", "did you mean 'samples'"),
        ("--try trainer.lr=1,2 --try trainer.samples=4,0", "with trainer.lr=1 trainer.samples=0"),
        ("--try trainer.samples=0..8", "must be > 0"),
        ("--try trainer.samples=1..2.5", "expected a whole number"),
        ("--try trainer.lr=1e-3,0.001", "would train the same model"),
        ("--try trainer.lr=1,2 --try trainer.learning_rate=1,2", "would train the same model"),
        ("--try name=a,b", "would train the same model"),
        ("--try trainer.lr=1,2 trainer.lr=3", "trainer.lr is given twice"),
        ("--try seed=1,2", "--seeds N"),
        ("--try trainer.lr=1,2 --trials 5", "a grid of 2 trials"),
        ("--try trainer.lr=1,2 --minimize", "needs --by METRIC"),
        ("--try rewards.near.weight=1,2", "varies rewards.near.weight"),
        ("--try rewards.near.goal=1..2", "Give --by METRIC"),
        ("--try rewards.near.goal=1,2 --by rewards/near", "does not mean the same in every"),
        ("--try trainer.lr=1,2 --seeds 100000000", "--seeds must be at least 1 and at most 1,000"),
        ("--try trainer.lr=1..2 --trials 100000000", "--trials must be"),
        ("--try trainer.lr=1,2 --jobs 100000000", "--jobs must be"),
        ("--try trainer.lr=1..2 --trials 1000 --seeds 1000", "1,000,000 runs"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(arguments, message):
    result = invoke("sweep", toy_file(), *arguments.split(), "--out", "out")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not Path("out").exists()


def test_a_folder_with_other_files_is_refused():
    result = invoke("sweep", toy_file(), "--try", "trainer.lr=1,2", "--out", ".")
    assert "already holds other files" in result.stderr
    assert [file.name for file in Path().iterdir()] == ["toy.yaml"]


@pytest.mark.parametrize("by", [[], ["--by", "rewards/near"]])
def test_trials_on_different_data_are_refused_whatever_they_are_ranked_by(by):
    file = toy_file(trainer=use("Reader"))
    result = invoke("sweep", file, "--try", "trainer.data=a.txt,b.txt", *by, "--out", "out")
    assert (result.exit_code, "scored on different cases" in result.stderr) == (2, True)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    "name",
    [STUDY, "sweep.json", "best.yaml", ".sweep/trial-000-seed-0.log", "trial-000-seed-0/a/b"],
)
def test_a_sweep_writes_through_no_link(folder, name):
    Path("diary.txt").write_text("mine", "utf-8")
    (folder.path / name).parent.mkdir(parents=True, exist_ok=True)
    (folder.path / name).symlink_to(Path("diary.txt").absolute())
    result = invoke("sweep", toy_file(), "--try", "trainer.lr=1,2", "--out", "out")
    assert (result.exit_code, f"{Path('out', name)} is a link" in result.stderr) == (2, True)
    assert Path("diary.txt").read_text("utf-8") == "mine"


def test_a_stored_plan_cannot_ask_for_endless_seeds(folder):
    mark_as_sweep(folder.path, seeds=100_000_000)
    result = invoke("sweep", toy_file(), "--try", "trainer.lr=1,2", "--out", "out")
    assert (result.exit_code, "'seeds' must be <= 1000" in result.stderr) == (2, True)


def test_commas_in_brackets_and_quotes_do_not_split_a_value():
    values = ['"a, b"', "'[1,2]'", "it's", "that's", "../up"]
    assert space(f"trainer.says={', '.join(values)}", overrides=[TALKER]).texts == {
        "trainer.says": values
    }
    assert len(space("stop={updates: 1, steps: 9},{updates: 2}").points()) == 2


@pytest.mark.parametrize(
    ("text", "integer", "log"),
    [
        ("trainer.lr=0..1", False, False),
        ("trainer.lr=1e-5..1e-4", False, True),
        ("trainer.lr=.5..0.9", False, False),
        ("trainer.samples=4..16", True, False),
        ("trainer.samples=1e1..1e3", True, True),
    ],
)
def test_a_range_takes_its_type_from_the_option_and_its_scale_from_its_span(text, integer, log):
    [dimension] = space(text).dimensions.values()
    assert (dimension.integer, dimension.log) == (integer, log)


def test_a_sampled_value_is_rounded_but_stays_in_its_range():
    assert Range(1e-5, 1e-3).format(0.000123456) == "0.000123"
    assert Range(0.99, 0.999).format(0.9987654) == "0.99877"
    assert Range(0.001, 0.12345).format(0.12344) == "0.123"
    assert Range(0.0010004, 1).format(0.0010005) == "0.0010004"


@pytest.fixture
def folder():
    made = SweepFolder(Path("out"))
    made.create()
    return made


def test_a_trial_that_a_kill_cut_short_is_completed_and_a_torn_line_dropped(folder):
    searched = space("trainer.lr=1e-3..1", "trainer.samples=2..8")
    killed = mock.patch.object(optuna.Trial, "suggest_int", side_effect=KeyboardInterrupt)
    with killed, pytest.raises(KeyboardInterrupt):
        Study(folder).ask(searched, seed=0)
    with (folder.path / STUDY).open("a") as journal:
        journal.write('{"op_code": 4, "work')
    study = Study(folder)
    assert study.trials() == []
    study.ask(searched, seed=0), study.ask(searched, seed=0)
    first, second = study.trials()
    assert (first.number, second.number, len(first.settings)) == (0, 1, 2)
    assert first.settings != second.settings


@pytest.mark.slow
def test_the_sampler_closes_in_on_the_best_and_keeps_away_from_failures(folder):
    study, searched = Study(folder), space("trainer.lr=0..1")
    for number in range(25):
        study.ask(searched, seed=0)
        rate = float(study.trials()[-1].settings["trainer.lr"])
        study.tell(number, None if rate > 0.5 else -abs(rate - 0.3))
    late = [float(trial.settings["trainer.lr"]) for trial in study.trials()[10:]]
    assert sum(rate > 0.5 for rate in late) <= 4
    assert min(abs(rate - 0.3) for rate in late) < 0.02


def test_jobs_share_out_the_cores_and_the_gpus(driver, monkeypatch):
    monkeypatch.setattr("psutil.Process.cpu_affinity", lambda _: list(range(8)), raising=False)
    monkeypatch.setattr("rlkernel_monitoring.resources.cgroups.cpu_quota", lambda below: None)
    monkeypatch.setattr("pynvml.nvmlDeviceGetCount", lambda: 2)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def shares(jobs):
        return [(s["OMP_NUM_THREADS"], s.get("CUDA_VISIBLE_DEVICES")) for s in share_out(jobs)]

    assert shares(3) == [("2", "0"), ("2", "1"), ("2", "0")]
    driver.present = False
    assert shares(2) == [("4", None), ("4", None)]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    assert shares(2) == [("1", "5"), ("1", "3")]
    assert share_out(1) == [{}]


def test_python_callers_get_the_same_checks():
    with pytest.raises(rlkernel.InputError, match="at least 1"):
        sweep(toy_file(), tries=["trainer.lr=1,2"], jobs=0, out="out")
