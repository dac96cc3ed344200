"""Using a trained student: chat and export."""

import contextlib
import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import attrs

import rlkernel
from rlkernel_distill.data.conversations import Conversation, Message
from rlkernel_distill.options import Distill

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

Folder: TypeAlias = str | os.PathLike[str]
Checkpoint: TypeAlias = int | Literal["best", "last"]
Speaker: TypeAlias = Literal["student", "base", "teacher"]

_CHAT_TOKENS = 8192
_load = functools.partial(rlkernel.load, trained_by=Distill)


@attrs.define
class Chat:
    """A conversation with each of a run's models. ``chat`` makes one."""

    _pair: "ModelPair"
    _student_only: "ModelPair"
    _system: str | None
    _histories: dict[Speaker, list[Message]] = attrs.field(init=False, factory=dict)

    def say(
        self,
        text: str,
        to: Speaker = "student",
        *,
        max_new_tokens: int = 256,
        temperature: float = 0.0,
    ) -> str:
        """The reply of the student, of the ``base`` model that it began as, or of the teacher.

        Each also reads all that it was told and has replied since the last ``reset``.
        """
        pair = self._pair if to == "teacher" else self._student_only
        if to == "teacher" and pair.options.teacher is None:
            raise rlkernel.InputError("this run has no teacher")
        opening = [{"role": "system", "content": self._system}] if self._system else []
        messages = [*self._histories.get(to, opening), {"role": "user", "content": text}]
        prompt = pair.encoder.prompt(Conversation(messages), max_new_tokens)
        model = pair.teacher.load() if to == "teacher" else pair.student
        with pair.student.untrained() if to == "base" else contextlib.nullcontext():
            (tokens,) = model.generate([prompt], max_new_tokens, temperature)
        reply = pair.encoder.decode(tokens)
        self._histories[to] = [*messages, {"role": "assistant", "content": reply}]
        return reply

    def reset(self) -> None:
        """Forget all that has been said. The system message stays."""
        self._histories.clear()


@contextlib.contextmanager
def chat(
    directory: Folder,
    overrides: Sequence[str] = (),
    *,
    system: str | None = None,
    checkpoint: Checkpoint = "best",
    trust: bool = False,
) -> Iterator[Chat]:
    """Open a run to talk to. ``system`` replaces the chat template's own system message."""
    with _load(directory, overrides, checkpoint=checkpoint, trust=trust) as trainer:
        yield Chat(trainer.pair, trainer.pair.student_only(max_length=_CHAT_TOKENS), system)


def export(
    directory: Folder,
    overrides: Sequence[str] = (),
    *,
    out: Folder,
    checkpoint: Checkpoint = "best",
    trust: bool = False,
) -> None:
    """Write the student, with its adapter merged in, as a model that transformers loads.

    It is float32, since 16 bits would round much of a small adapter away.
    """
    folder = Path(out).resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise rlkernel.InputError(f"{out} is not empty; choose a new folder")
    changes = ["device=cpu", *overrides]
    with _load(directory, changes, checkpoint=checkpoint, trust=trust) as trainer:
        student_only = trainer.pair.student_only(student_dtype="float32", student_device="cpu")
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with rlkernel.write_aside(folder) as partial:
                student_only.student.save_whole(partial)
                if folder.exists():
                    folder.rmdir()  # Windows renames nothing onto a folder.
        except OSError as error:
            raise rlkernel.InputError(f"{out} cannot be written: {error}") from error
