"""The end of a finished run: its best checkpoint is exported, evaluated and summed up."""

import attrs

from rlkernel import randomness
from rlkernel.configuration.schema import trust_of
from rlkernel.errors import InputError
from rlkernel.session import Session
from rlkernel.shell import EVALUATE
from rlkernel.store.writer import RunWriter


def conclude(session: Session, writer: RunWriter) -> str:
    """Return the command to suggest next."""
    run, state, step = session.run, session.run._state, _load_best(session)
    run.log.info("export", message=f"Exporting and evaluating the checkpoint of update {step}")
    with writer.artifacts() as folder, randomness.fixed(randomness.EVALUATION_SEED):
        session.write("export", folder)
    next_command = getattr(session.trainer, "next_command", EVALUATE)
    summary = {
        "updates": state.step,
        "steps": state.steps_used,
        "seconds": round(state.seconds, 3),
        "best_step": state.best_step,
        "best_value": state.best_value,
        "results": [attrs.asdict(result) for result in session.evaluate()],
        "next_command": next_command,
        "needs_trust": trust_of(run.config).needed,
    }
    writer.update(summary=summary)
    return next_command


def _load_best(session: Session) -> int:
    """Return the update whose model the trainer then holds."""
    run, best = session.run, session.run._state.best_step
    if best != run.step:
        try:
            run._checkpoints.read(best)
        except InputError as error:
            run.log.warning("damaged_checkpoint", message=f"{error}; using the last one")
            return run.step
        session.load_model(run._checkpoints.folder(best))
    return best
