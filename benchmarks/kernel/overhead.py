"""The kernel's share of a run's CPU time: all of `rlkernel.run` but the time inside components.

So it counts reading the config, hook dispatch, checking and weighting rewards, the journal, events,
checksums and metrics.h5. It also counts these timers, which makes it a slight overestimate.

    python benchmarks/kernel/overhead.py [RECIPE [KEY=VALUE...]]
"""

import collections
import functools
import sys
import tempfile
import time

import pluggy
import torch  # noqa: F401 - Choosing the device would import it, and the trainer needs it anyway.

import rlkernel
import rlkernel_pcgrl  # noqa: F401
from rlkernel.engine.context import RunContext
from rlkernel.engine.lifecycle import Components

spent, stack, last = collections.Counter(), ["outside"], time.process_time()


def charged_to(account, function):
    def switch():
        global last
        now = time.process_time()
        spent[stack[-1]] += now - last
        last = now

    @functools.wraps(function)
    def timed(*arguments, **options):
        switch()
        stack.append(account)
        try:
            return function(*arguments, **options)
        finally:
            switch()
            stack.pop()

    return timed


def register(manager, plugin, name, register=pluggy.PluginManager.register):
    register(manager, plugin, name)
    for caller in manager.get_hookcallers(plugin):
        for implementation in caller.get_hookimpls():
            implementation.function = charged_to("components", implementation.function)


pluggy.PluginManager.register = register
Components.call_trainer = charged_to("components", Components.call_trainer)
for method in ("reward", "loss", "record"):
    setattr(RunContext, method, charged_to("kernel", getattr(RunContext, method)))

recipe, *overrides = sys.argv[1:] or ["pcgrl/zelda"]
with tempfile.TemporaryDirectory() as out:
    charged_to("kernel", rlkernel.run)(recipe, overrides, out=out)
kernel, whole = spent["kernel"], spent["kernel"] + spent["components"]
print(f"{recipe}: the kernel took {kernel:.2f} of {whole:.1f} CPU-seconds: {kernel / whole:.2%}")
