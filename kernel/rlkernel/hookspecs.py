"""Every hook that a component may implement. These docstrings are the contract.

A component is an attrs class whose fields are its options and whose hooks are marked with
``@rlkernel.hookimpl``. A hook names only the arguments that it wants. A reward or loss without
state can be a plain function of ``batch``, whose parameters with defaults are its options.

The order of calls::

    on_start                            every component
    make_trainer                        the trainer's component
      make_env                          whenever the trainer calls run.make_env
    Trainer.load, on_restore            on a resume, or when a run is opened
    Trainer.validate, and a checkpoint  at update 0
    for each update:
      Trainer.update
        compute_reward, compute_loss    whenever it calls run.reward or run.loss
      collect_metrics
      on_step
      Trainer.shrink                    if one was requested
      Trainer.validate                  if due
      Trainer.save, on_checkpoint       a checkpoint: if due, requested, or the best so far
    Trainer.load                        the best checkpoint
    Trainer.export
    Trainer.evaluate                    unless the config has evaluate: false
    on_finish                           every component, last to first

For one hook, components are called in this order: env, trainer, rewards, losses, observers, each
before those among its own options.

Unless a hook says otherwise, an error in it ends the run with a message that names the component,
the hook and the update, and the last checkpoint stands. Raise ``rlkernel.InputError`` for a
mistake of the user's.

Under ``torchrun`` each rank has components of its own, but observers run on rank 0 alone unless
they declare ``distributed = True``. Only rank 0 should write to ``run.directory``.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from rlkernel.contract.batch import Batch
    from rlkernel.contract.run import Run
    from rlkernel.contract.trainer import Trainer

hookspec = pluggy.HookspecMarker("rlkernel")
hookimpl = pluggy.HookimplMarker("rlkernel")


@hookspec
def on_start(run: Run) -> None:
    """Load models and data. A constructor should only validate its options.

    Called once on each instance, before the trainer is made: on a new run, on a resume, and when a
    trained model is opened (``run.training`` is then false, and observers are left out). A retry
    after running out of memory is a resume, with new instances.

    Example::

        @rlkernel.hookimpl
        def on_start(self, run):
            self.critic = load_critic(self.path).to(run.device)
    """


@hookspec(firstresult=True)
def make_trainer(run: Run) -> Trainer | None:
    """Return the untrained trainer. Called once, on the config's ``trainer``.

    That component names the batches that it scores in the attributes ``reward_batch`` and
    ``loss_batch``. Terms of a kind for which it names none are refused before anything loads.

    Example::

        @rlkernel.hookimpl
        def make_trainer(self, run):
            return MyTrainer(self, run)
    """


@hookspec(firstresult=True)
def make_env(run: Run, count: int) -> Any:
    """Return one Gymnasium env, or a vector of ``count`` of them.

    Called on the config's ``env`` through ``run.make_env``, as often as the trainer needs. An env
    that calls ``run.reward`` does so once per vector step, before auto-reset, and its component
    names the batch in ``reward_batch``.

    Example::

        @rlkernel.hookimpl
        def make_env(self):
            return gymnasium.make("CartPole-v1")
    """


@hookspec(firstresult=True)
def compute_reward(run: Run, batch: Batch) -> ArrayLike | None:
    """Return unweighted scores as an array or tensor. Called once per batch, never per sample.

    The shape is any prefix of ``batch.shape``: the kernel broadcasts from the left, zeroes padding
    and applies the weight. Another shape, or a score that is not finite, is an error. The
    annotation of ``batch`` says which trainers fit; ``Batch``, or none, fits all. Leave the
    batch's arrays unchanged: other terms read them too. In a list, ``None`` means that the reward
    does not apply to that sample. The hook may be ``async``.

    Example::

        @rlkernel.hookimpl
        def compute_reward(self, batch: LevelBatch):
            return batch.ended * batch.stats.playable
    """


@hookspec(firstresult=True)
def compute_loss(run: Run, batch: Batch) -> Any:
    """Return this micro-batch's unweighted mean loss as a scalar tensor.

    Called once per micro-batch or chunk. The kernel applies the weight and its share of the step.
    A loss that is not finite is an error, raised before any gradient is taken.

    Example::

        @rlkernel.hookimpl
        def compute_loss(self, batch):
            return -batch.entropy.mean()
    """


@hookspec(firstresult=True)
def collect_metrics(run: Run) -> Mapping[str, float] | None:
    """Return figures to record for this update. Called once per update.

    An error here is logged once, and the run goes on.

    Example::

        @rlkernel.hookimpl
        def collect_metrics(self):
            return {"system/threads": threading.active_count()}
    """


@hookspec
def on_step(run: Run) -> None:
    """Observe the run after an update, and perhaps call ``run.request``.

    Called once per update, when its metrics are in the journal and before any checkpoint.

    Example::

        @rlkernel.hookimpl
        def on_step(self, run):
            if (run.directory / "STOP").exists():
                run.request("stop", "the file STOP is there")
    """


@hookspec
def on_checkpoint(run: Run, directory: Path) -> None:
    """Write this component's state into ``directory``, an empty folder of its own.

    Use formats that run no code when read: JSON, safetensors, or plain tensors.

    Example::

        @rlkernel.hookimpl
        def on_checkpoint(self, directory):
            (directory / "counts.json").write_text(json.dumps(self.counts))
    """


@hookspec
def on_restore(run: Run, directory: Path) -> None:
    """Read back what ``on_checkpoint`` wrote. Called after ``on_start``, if there is any.

    Example::

        @rlkernel.hookimpl
        def on_restore(self, directory):
            self.counts = json.loads((directory / "counts.json").read_text())
    """


@hookspec
def on_finish(run: Run) -> None:
    """Release what ``on_start`` took. Called once, also after Ctrl-C or an error.

    An error here is logged, and the other components still finish.

    Example::

        @rlkernel.hookimpl
        def on_finish(self):
            self.connection.close()
    """
