import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import rlkernel
from tests import toy
from tests.support import command, invoke, spawn


@pytest.fixture(autouse=True)
def config_file(in_an_empty_folder):
    Path("c.yaml").write_text(json.dumps(toy.config()))


def test_results_go_to_stdout_and_plain_progress_to_stderr():
    result = invoke("run", "c.yaml", "--out", "run")
    assert result.exit_code == 0
    assert "untrained" in result.stdout
    assert result.stdout.endswith("Next: rlkernel evaluate run --trust\n")
    assert "Training on cpu" in result.stderr
    assert "100% update 20, 0:00:00 left" in result.stderr
    assert "\x1b" not in result.output


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar():
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    subprocess.run(command("run", "c.yaml"), stderr=theirs, env=environment, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as screen:
        text = screen.read(1 << 16).decode(errors="replace")
    assert "━" in text
    assert "left" in text


def test_evaluate_prints_rows_as_json():
    invoke("run", "c.yaml", "--out", "run")
    rows = json.loads(invoke("evaluate", "run", "--json", "--trust").stdout)
    assert [list(row) for row in rows] == [["system", "measure", "value", "low", "high"]] * 2
    assert all(row["low"] < row["value"] < row["high"] for row in rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nothing.yaml", "there is no file nothing.yaml"),
        ("run no/recipe", "neither a file nor an installed recipe"),
        ("run c.yaml seed", "an override is KEY=VALUE"),
        ("run c.yaml device=cuda:99", "torch finds no cuda:99"),
        ("run c.yaml --out c.yaml/run", "cannot write to"),
        ("resume nowhere", "does not exist"),
        ("evaluate .", "has no run.json"),
    ],
)
def test_a_mistake_exits_2_with_its_cause(arguments, message):
    result = invoke(*arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_failed_run_exits_1():
    result = invoke("run", "c.yaml", "rewards.near.goal=1e200")
    assert result.exit_code == 1
    assert "reward 'near' returned a score that is NaN or infinite" in result.stderr


def test_python_m_does_not_import_from_the_current_folder():
    Path("click.py").write_text("raise SystemExit('hijacked')")
    assert spawn("--help").returncode == 0


def loaded_after(code):
    script = f"import sys, rlkernel\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


@pytest.mark.slow
def test_the_kernel_loads_no_torch_and_help_loads_nothing_heavy():
    everything = "[getattr(rlkernel, name) for name in rlkernel.__all__]; rlkernel.run('c.yaml')"
    assert "torch" not in loaded_after(everything)
    modules = loaded_after("import rlkernel.cli; rlkernel.cli.main(['-h'], standalone_mode=False)")
    assert not {"numpy", "rich", "yaml"} & modules
    assert not any(name.startswith("rlkernel_") for name in modules)


def test_intervals_match_known_values():
    share = rlkernel.Result.of_share("a", "b", [True] * 81 + [False] * 182)
    assert str(share) == "30.8% (25.5–36.6)"  # Wilson's interval for 81 of 263
    mean = rlkernel.Result.of_mean("a", "b", [-1, 1] * 200)
    assert (mean.low, mean.high) == pytest.approx((-0.098, 0.098), abs=0.01)
