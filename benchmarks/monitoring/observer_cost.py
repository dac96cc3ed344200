"""The share of a real run's CPU time that the observers system and guard take.

Two whole runs differ by more than 1% from noise alone, so this reads the observers' own clocks:
their threads', and the main thread's while it imports them and is inside their hooks.
"""

import collections
import functools
import importlib
import tempfile
import threading
import time

import rlkernel

THREADS = {"system": "sampling the system", "guard": "the guard"}
spent = collections.Counter()


def timed(label, function):
    @functools.wraps(function)
    def wrapper(*arguments):
        start = time.thread_time()
        try:
            return function(*arguments)
        finally:
            spent[label(*arguments)] += time.thread_time() - start

    return wrapper


def main():
    importlib.import_module("rlkernel_pcgrl.sb3.trainer")  # What the run would load without them.
    threading.Thread.run = timed(lambda thread: thread.name, threading.Thread.run)
    for name in THREADS:
        load = timed(lambda _, name=name: name, importlib.import_module)
        observer = getattr(load(f"rlkernel_monitoring.observers.{name}"), name.title())
        for hook in {"on_start", "on_step", "on_checkpoint", "on_finish"} & vars(observer).keys():
            setattr(observer, hook, timed(lambda *_, name=name: name, getattr(observer, hook)))
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        settings = ["stop.updates=100", "trainer.episodes=8", "observers={system: {}, guard: {}}"]
        rlkernel.run("pcgrl/zelda", settings, out=folder, quiet=True)
    whole = time.process_time() - start
    print(f"the run: {whole:.1f} CPU-seconds")
    for name, thread in THREADS.items():
        hooks, sampling = spent[name], spent[thread]
        parts = f"{1000 * hooks:.0f} ms loading and in hooks, {1000 * sampling:.0f} ms sampling"
        print(f"{name}: {parts}; {(hooks + sampling) / whole:.2%} of the run")


if __name__ == "__main__":
    main()
