import json
import subprocess
import sys
import threading

import psutil
import pytest

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests import toy
from tests.monitoring.workloads import MB, events, train
from tests.support import invoke

SYSTEM = "observers.system.every_seconds=0.06"


def latest(run, name):
    return run.metrics()[f"system/{name}"].value[-1]


def test_samples_come_by_time_and_leave_the_run_as_it_was():
    plain = train("plain", "stop.updates=2")
    run = train("sampled", SYSTEM, "stop.updates=2", "trainer.pause=0.3")
    metrics = run.metrics()
    assert len(metrics["system/ram_percent"]) > 4
    assert 0 <= metrics["system/cpu_percent"].value.min() <= 100
    assert metrics["system/process_cpu_percent"].value.min() < 50  # The trainer sleeps.
    resident = psutil.Process().memory_info().rss / MB
    assert latest(run, "process_ram_mb") == pytest.approx(resident, rel=0.2)
    assert latest(run, "disk_free_mb") == pytest.approx(psutil.disk_usage(".").free / MB, rel=0.2)
    assert repeatable_metrics(run) == repeatable_metrics(plain)
    assert not [thread for thread in threading.enumerate() if "sampling" in thread.name]


def test_the_progress_line_shows_the_load_and_a_missing_gpu_is_said_once(driver, capsys):
    driver.present = False
    rlkernel.run(toy.config(), [SYSTEM, "trainer.pause=0.01"])
    said = capsys.readouterr().err
    assert said.count("No NVIDIA GPU can be read (Driver Not Loaded)") == 1
    assert all(word in said.split("100% update")[1] for word in ("CPU", "RAM"))


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/job\n",
            {
                "pod/job/memory.max": "max",
                "pod/memory.max": 100 * MB,
                "pod/memory.current": 99 * MB,
                "pod/memory.stat": f"active_file 5\ninactive_file {4 * MB}",
            },
        ),
        (
            "4:memory:/docker/unmounted\n1:cpu,cpuacct:/\n",
            {
                "memory/memory.limit_in_bytes": 100 * MB,
                "memory/memory.usage_in_bytes": 99 * MB,
                "memory/memory.stat": f"inactive_file 5\ntotal_inactive_file {4 * MB}",
            },
        ),
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_ram_is_measured_against_the_containers_limit(container, membership, files):
    container(membership, files)
    assert latest(train("run", SYSTEM), "ram_percent") == 95


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/\n", {"cpu.max": "1000 100000", "cpu.stat": "usage_usec 7"}),
        (
            "1:cpu,cpuacct:/\n",
            {"cpu/cpu.cfs_quota_us": 1000, "cpu/cpu.cfs_period_us": 100000}
            | {"cpuacct/cpuacct.usage": 7},
        ),
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_cpu_is_measured_against_the_containers_quota(container, membership, files):
    container(membership, files)  # A hundredth of a core, which even a sleepy run fills.
    run = train("run", "observers.system.every_seconds=9", "trainer.pause=0.005")
    assert latest(run, "cpu_percent") == 100
    assert latest(run, "process_cpu_percent") == pytest.approx(1)


def test_the_gpu_that_is_sampled_is_the_one_that_torch_uses(driver, cuda):
    run = train("run", SYSTEM)
    names = ["percent", "memory_mb", "memory_percent", "allocated_mb", "reserved_mb"]
    assert [latest(run, f"gpu_{name}") for name in names] == [41, 800, 80, 300, 500]
    assert driver.users == 0


def test_a_mig_slice_is_found_and_has_memory_but_no_load(driver, cuda):
    driver.prefix = "MIG"
    run = train("run", SYSTEM)
    assert latest(run, "gpu_memory_mb") == 800
    assert "system/gpu_percent" not in run.metrics()


def test_a_sampler_that_fails_warns_once_and_the_run_goes_on(driver, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: 1 / 0)
    run = train("run", SYSTEM, "trainer.pause=0.01")
    assert run.status() == "finished"
    assert len(events(run, "observer_failed")) == 1


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "sampled"), [([], True), (["--no-gpu-monitoring"], False)])
def test_pcgrl_train_samples_the_gpu_unless_told_not_to(driver, flags, sampled):
    pytest.importorskip("rlkernel_pcgrl")
    settings = ["trainer.episodes=4", "stop.updates=0", "env.width=4", "env.height=4"]
    result = invoke(
        "pcgrl", "train", "--game", "binary", "--experiment-name", "a", *flags, *settings
    )
    assert result.exit_code == 0, result.output
    names = rlkernel.RunDirectory("runs/a").metrics()
    assert "system/ram_percent" in names
    assert ("system/gpu_percent" in names) == sampled


@pytest.mark.slow
def test_nothing_here_loads_torch():
    observers = {name: {} for name in ("system", "guard", "tensorboard")}
    script = f"""
import sys, rlkernel, rlkernel_monitoring
from rlkernel.cli import main
rlkernel.run({json.dumps(toy.config(observers=observers))}, out="runs/a")
rlkernel_monitoring.MetricsTracker("runs/b").log_gpu_memory()
for command in ["runs", "metrics runs/a", "watch runs/a", "report runs"]:
    assert not main(command.split(), standalone_mode=False)
sys.exit("torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
