"""All that can befall a run, short of a kill. Each leaves one that must then end as usual."""

import contextlib
import itertools
import math
import resource
import shutil

import pytest
import torch

import rlkernel
from benchmarks.faults.jobs import FAULTY_UPDATE, UPDATES
from benchmarks.faults.saboteurs import PLAN


@contextlib.contextmanager
def _planned(**plan):
    PLAN.update(plan)
    try:
        yield
    finally:
        PLAN.clear()


def _stopped(job, out):
    with _planned(step=lambda run: run.request("stop")):
        assert job.go(out).status() == "stopped"
    return out / f"checkpoints/{FAULTY_UPDATE:08d}"


def _said(out, event):
    events = rlkernel.RunDirectory(out).events()
    return " ".join(each["message"] for each in events if each["event"] == event)


def full_disk(job, out):
    """On a disk with under 1 GB free it is really filled. Elsewhere, no file may grow."""
    ballast, limits = out.with_name("ballast"), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill(_run):
        if shutil.disk_usage(out).free > 1e9:
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
            return
        with contextlib.suppress(OSError), ballast.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))

    try:
        with _planned(step=fill), pytest.raises(rlkernel.RunError, match=r"No space|too large"):
            job.go(out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        ballast.unlink(missing_ok=True)


def _damaged(spoil):
    def mishap(job, out):
        file = max((_stopped(job, out) / "model").iterdir(), key=lambda file: file.stat().st_size)
        file.write_bytes(spoil(file.read_bytes()))
        job.go(out)
        assert f"model/{file.name}" in _said(out, "damaged_checkpoint")

    return mishap


def second_writer_and_reader(job, out):
    def intrude(_run):
        with pytest.raises(rlkernel.InputError, match="another process is writing"):
            job.go(out)
        seen = rlkernel.RunDirectory(out)
        assert (seen.status(), seen.metrics()["steps"].step[-1]) == ("running", FAULTY_UPDATE)
        assert rlkernel.evaluate(out, trust=True)

    with _planned(step=intrude):
        job.go(out)


def moved(job, out):
    _stopped(job, out.with_name("elsewhere"))
    out.with_name("elsewhere").rename(out)


def _bad_term(spoil, complaint):
    def mishap(job, out):
        named = f"at update {FAULTY_UPDATE}, (reward|loss) 'saboteur' .*{complaint}"
        with _planned(term=spoil), pytest.raises(rlkernel.RunError, match=named):
            job.go(out)
        assert max(int(path.name) for path in out.glob("checkpoints/0*")) < FAULTY_UPDATE

    return mishap


def _greedy(_score):
    return torch.empty(1 << 50)


def memory_runs_out_for_good(job, out):
    with _planned(term=_greedy), pytest.raises(rlkernel.RunError, match="memory ran out"):
        job.go(out)


def memory_runs_out_once(job, out):
    """The run shrinks and so ends differently. It is put aside for one that does not."""
    calls, shrunk = itertools.count(), out.with_name("shrunk")
    with _planned(term=lambda score: score if next(calls) else _greedy(score)):
        run = job.go(shrunk)
    assert _said(shrunk, "shrink")
    assert run.metrics()["steps"].step.tolist() == list(range(1, UPDATES + 1))


def changed_file_and_version(job, out):
    _stopped(job, out)
    notes = job.overrides["observers.meddler.notes"]
    notes.write_text(notes.read_text() + " no longer")
    with rlkernel.RunWriter.open(out) as writer:
        writer.update(versions=writer.record["versions"] | {"rlkernel": "0.0"})
    with pytest.raises(rlkernel.InputError, match="seed cannot change"):
        rlkernel.resume(out, {"seed": 1}, trust=True)
    job.go(out)
    assert f"{notes} has changed" in _said(out, "file_changed")
    assert "rlkernel 0.0 is now" in _said(out, "versions_changed")


def strangers_run(job, out):
    _stopped(job, out)
    for command in (rlkernel.resume, rlkernel.evaluate):
        with pytest.raises(rlkernel.InputError, match="--trust"):
            command(out)
    before = {file: file.stat().st_mtime_ns for file in out.parent.rglob("*")}
    rlkernel.evaluate(out, trust=True)
    assert before == {file: file.stat().st_mtime_ns for file in out.parent.rglob("*")}


MISHAPS = {
    "full disk": full_disk,
    "truncated checkpoint": _damaged(lambda data: data[: len(data) // 2]),
    "corrupt checkpoint": _damaged(lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:]),
    "second writer, and a reader": second_writer_and_reader,
    "moved": moved,
    "term raises": _bad_term(lambda score: 1 / 0, "ZeroDivisionError"),
    "term gives NaN": _bad_term(lambda score: score + math.nan, "(NaN|nan)"),
    "term gives the wrong shape": _bad_term(lambda score: torch.zeros(3, 1, 7), "shape"),
    "memory runs out once": memory_runs_out_once,
    "memory runs out for good": memory_runs_out_for_good,
    "changed file and version": changed_file_and_version,
    "a stranger's run": strangers_run,
}
