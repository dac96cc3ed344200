"""What each rank does for ``test_ranks``: many short runs, so that torch is imported once."""

import hashlib
import json
import sys
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
from torch.optim.optimizer import register_optimizer_step_post_hook

import rlkernel
from tests import toy


@attrs.define
class Witness:
    """Count how many different models the ranks hold after each update."""

    distributed: ClassVar = True

    _stop: object = attrs.field(init=False)
    _weights: dict = attrs.field(init=False, factory=dict)

    @rlkernel.hookimpl
    def on_start(self):
        def stepped(optimizer, *_):
            self._weights[id(optimizer)] = optimizer.param_groups[0]["params"]

        self._stop = register_optimizer_step_post_hook(stepped).remove

    @rlkernel.hookimpl
    def on_step(self, run):
        weights = [each.detach().numpy() for group in self._weights.values() for each in group]
        digest = hashlib.sha256(b"".join(map(np.ndarray.tobytes, weights))).hexdigest()
        run.record("optimisers", len(self._weights))
        run.record("distinct_models", len(set(run.gather(digest))))
        self._weights.clear()

    @rlkernel.hookimpl
    def on_finish(self):
        self._stop()


@attrs.define
class Brittle:
    @rlkernel.hookimpl
    def compute_reward(self, run, batch):
        return np.full(batch.shape, np.nan if (run.rank, run.step) == (1, 3) else 0)


def main(plan):
    for name, config in json.loads(Path(plan).read_text()).items():
        config["observers"] = {"witness": {"use": Witness}}
        rlkernel.run(config, out=name, quiet=True)
        stop = {"observers.ask": {"use": toy.Ask, "action": "stop", "at": 2, "rank": 1}}
        resumed = rlkernel.run(config, stop, out=f"{name}-resumed", quiet=True)
        rlkernel.resume(resumed, trust=True, quiet=True)
    try:
        rlkernel.run(toy.config(), {"rewards.brittle.use": Brittle}, out="brittle", quiet=True)
    except rlkernel.RunError as error:
        print(error)


if __name__ == "__main__":
    main(sys.argv[1])
