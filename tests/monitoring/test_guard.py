import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import rlkernel
from rlkernel_monitoring.resources.cpu import Cpu
from tests import toy
from tests.monitoring.workloads import MB, events, train, use
from tests.support import spawn

GUARD = "observers.guard.every_seconds=0.005"
PACED = "trainer.pause=0.03"

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits")


def under_a_limit(out, allocation, *overrides):
    """20 updates in a process that the system holds to 4,000 MB more than it began with."""
    config = toy.config(observers={"limit": use("Ulimit", mb=4000)})
    config["rewards"]["hog"] = use("MemoryHog", **allocation)
    Path("job.yaml").write_text(json.dumps(config))
    root = {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = spawn("run", "job.yaml", "--out", out, *overrides, env=root)
    return rlkernel.RunDirectory(out), done.stderr


@pytest.mark.slow
@on_linux
def test_a_run_that_dies_of_its_memory_limit_finishes_with_the_guard():
    allocation = {"mb_per_sample": 150, "mb_kept": 120}
    unguarded, said = under_a_limit("unguarded", allocation)
    assert unguarded.status() == "failed"
    assert "MemoryError" in said

    guarded, said = under_a_limit("guarded", allocation, GUARD)
    assert guarded.status() == "finished", said
    assert "the trainer now uses less memory: memory under ulimit -d is at 9" in said
    assert events(guarded, "shrink")


@pytest.mark.slow
@on_linux
def test_when_shrinking_is_not_enough_the_run_stops_with_a_checkpoint_and_resumes():
    run, said = under_a_limit("run", {"mb_kept": 90}, GUARD, "stop.updates=50")
    assert run.status() == "stopped"
    assert "shrinking has not been enough\nTo go on: rlkernel resume run" in said
    stopped = run.metrics()["steps"].step[-1]
    assert events(run, "checkpoint")[-1]["step"] == stopped < 50
    rlkernel.resume(run, ["observers.limit=null", "rewards.hog=null"], trust=True, quiet=True)
    assert run.metrics()["steps"].step.tolist() == list(range(1, 51))


def test_pressure_that_a_shrink_does_not_ease_costs_only_one_shrink(container):
    files = {"memory.max": 100 * MB, "memory.current": 92 * MB, "memory.stat": ""}
    container("0::/\n", files)
    run = train("run", GUARD, PACED)
    assert run.status() == "finished"
    [shrink] = events(run, "shrink")
    assert shrink["message"].endswith("the container's RAM is at 92% of 100 MB")


@pytest.mark.parametrize(("allocated_mb", "status"), [(300, "finished"), (495, "stopped")])
def test_gpu_memory_counts_unless_it_is_torchs_cache(driver, cuda, allocated_mb, status):
    driver.used_mb[1], cuda.allocated_mb = 990, allocated_mb
    run = train("run", GUARD, PACED)
    assert run.status() == status
    assert len(events(run, "shrink")) == (status == "stopped")


def test_a_run_on_the_cpu_ignores_a_full_gpu(driver):
    driver.used_mb = [999, 999]
    assert not events(train("run", GUARD, PACED, "stop.updates=5"), "pressure")


def test_a_filling_disk_stops_the_run_with_a_checkpoint():
    more_than_there_is = 2 * shutil.disk_usage(".").free / MB
    run = train("run", f"observers.guard.min_free_disk_mb={more_than_there_is}")
    assert run.status() == "stopped"
    assert run.record()["reason"].startswith("the disk has")
    assert events(run, "checkpoint")[-1]["step"] == 1
    rlkernel.resume(run, ["observers.guard.min_free_disk_mb=1"], trust=True, quiet=True)
    assert run.status() == "finished"


@pytest.mark.slow
@on_linux
def test_cpu_contention_is_reported_once(monkeypatch):
    monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: [])  # As if a stranger's.
    process = psutil.Process()
    allowed = process.cpu_affinity()
    process.cpu_affinity(allowed[:1])
    competitor = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        run = train("run", "observers.guard.contention_seconds=0.2", "trainer.pause=0.05")
    finally:
        competitor.kill()
        competitor.wait()
        process.cpu_affinity(allowed)
    [warning] = events(run, "cpu_contention")
    assert warning["percent"] > 35  # While the run is busy too, each gets about half.


@pytest.mark.slow
def test_a_runs_own_workers_are_not_other_processes():
    alone, with_workers = Cpu(), Cpu(with_children=True)
    busy = "import time\nwhile time.process_time() < 0.5: pass\nprint(flush=True)\ninput()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", busy], **pipes) as worker:
        worker.stdout.readline()
        loads = alone.read(), with_workers.read()
        worker.communicate(b"\n")
    assert loads[1].own > 2 * loads[0].own


def test_thresholds_in_the_wrong_order_are_refused():
    with pytest.raises(rlkernel.InputError, match=r"stop_at \(50\) is below shrink_at \(90\)"):
        train("run", "observers.guard.stop_at=50")
