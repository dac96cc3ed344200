"""SIGKILL at random moments, some of them aimed at the moments that matter most."""

import collections
import multiprocessing
import os
import signal
import sys
import traceback

import rlkernel
from benchmarks.faults.jobs import Job, outcome
from rlkernel.engine.checkpointer import Checkpointer
from rlkernel.engine.runner import Runner
from rlkernel.store.checkpoints import Checkpoints
from rlkernel.store.writer import RunWriter

KILLS_A_RUN = 5
PHASES = {
    "pruning": Checkpoints.prune,
    "rebuilding metrics.h5": RunWriter.rebuild_hdf5,
    "a checkpoint": Checkpointer.save,
    "the export": Runner._export_and_evaluate,
    "start-up": Job.go,
}
"""Each phase, by the function that is on the stack during it. The first to match counts."""
ANYWHERE = "any moment"
_CHANGES = {"open", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.truncate"}


def apart(function, seconds=None):
    """Call ``function`` in a fork, which has its imports done. Return whether it was killed."""
    process = multiprocessing.get_context("fork").Process(target=function)
    process.start()
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in {0, -signal.SIGKILL}, f"the process exited {process.exitcode}"
    return bool(process.exitcode)


def _die_during(phase, folder, spared):
    """Kill this process as it is about to touch the run for the ``spared + 1``-th time then."""

    def listen(event, arguments):
        nonlocal spared
        if event in _CHANGES and (event != "open" or str(folder) in str(arguments[0])):
            stack = {frame.f_code for frame, _ in traceback.walk_stack(None)}
            now = next((name for name, call in PHASES.items() if call.__code__ in stack), None)
            if now == phase and (spared := spared - 1) < 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(listen)


def torment(job, expected, folder, count, seconds, draws):
    """Kill runs of ``job``, which takes ``seconds``, ``count`` times. Count the kills by phase."""
    kills, lost, runs = collections.Counter(), 0, 0
    while kills.total() < count:
        out = folder / f"killed-{(runs := runs + 1)}"
        # In the order in which they come, or a run would mostly be over before the next kill.
        order = ["start-up", ANYWHERE, "a checkpoint", "pruning", ANYWHERE, *[*PHASES][1::2]]
        chosen = draws.sample(range(len(order)), min(KILLS_A_RUN, count - kills.total()))
        for phase in (order[index] for index in sorted(chosen)):
            spared = draws.randrange(4 if phase in {"pruning", "rebuilding metrics.h5"} else 16)
            moment = draws.uniform(0, seconds / 2) if phase == ANYWHERE else None

            def victim(phase=phase, spared=spared, out=out):
                _die_during(phase, out, spared)
                job.go(out)

            kills[phase] += apart(victim, moment)
            if (out / "run.json").exists():
                reopened = rlkernel.RunDirectory(out)
                assert reopened.status() in {"killed", "finished"}
                reopened.metrics()
        job.go(out)
        lost += outcome(out) != expected
    return kills, runs, lost
