"""Using a trained student: chat, batch prediction and export."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs

import rlkernel
from rlkernel_distill.data import files
from rlkernel_distill.data.conversations import Conversation, Message
from rlkernel_distill.data.encoding import Encoder, Tokens
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.options import Distill

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

Folder: TypeAlias = str | os.PathLike[str]
Checkpoint: TypeAlias = int | Literal["best", "last"]
Speaker: TypeAlias = Literal["student", "base", "teacher"]

_CHAT_TOKENS = 8192
_PREDICTION, _BLOCK_ROWS = "prediction", 256


def _load(
    directory: Folder, overrides: Any, **options: Any
) -> contextlib.AbstractContextManager[Any]:
    """Open a run without its rewards, so that using its model needs neither them nor trust."""
    changes = [overrides] if isinstance(overrides, Mapping | str) else overrides
    return rlkernel.load(directory, [{"rewards": None}, *changes], trained_by=Distill, **options)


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


def predict(
    directory: Folder,
    rows: Folder,
    overrides: Sequence[str] = (),
    *,
    out: Folder,
    max_new_tokens: int | None = None,
    checkpoint: Checkpoint = "best",
    trust: bool = False,
) -> int:
    """Answer each row of a data file on its own, greedily, and return how many there were.

    ``out`` is JSON Lines: each row as it was, with ``prediction`` added. ``max_new_tokens`` is by
    default the run's.
    """
    source, target = Path(rows), Path(out)
    if target.suffix.lower() != ".jsonl" or target.resolve() == source.resolve():
        raise rlkernel.InputError(f"{out} must be a .jsonl file, and not the rows themselves")
    count = 0
    for record in files.read(source):
        count += 1
        if _PREDICTION in _prompt(record).columns:
            raise record.mistake(f"the row has a `{_PREDICTION}` already; rename that field")
    if not count:
        raise rlkernel.InputError(f"{rows} has no rows")
    with _load(directory, overrides, checkpoint=checkpoint, trust=trust) as trainer:
        room = max_new_tokens or trainer.options.max_new_tokens
        pair = trainer.pair.student_only(max_length=_CHAT_TOKENS)
        for record in files.read(source):  # A row that the template refuses is found first.
            _encode(record, pair.encoder, room)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with (
                rlkernel.write_aside(target) as partial,
                partial.open("w", encoding="utf-8") as file,
            ):
                for row in rlkernel.track(_predictions(source, pair, room), "Answering", count):
                    print(json.dumps(row, ensure_ascii=False, default=str), file=file)
        except OSError as error:
            raise rlkernel.InputError(f"{out} cannot be written: {error}") from error
    return count


def _prompt(record: Record) -> Prompt:
    is_pair = "chosen" in record and "rejected" in record
    return Prompt.of_pair(record) if is_pair else Prompt.read(record)


def _encode(record: Record, encoder: Encoder, room: int) -> Tokens:
    try:
        tokens = encoder.prompt(_prompt(record).conversation, 0)
    except ChatTemplateError as error:
        raise record.mistake(str(error)) from None
    if len(tokens) + room > encoder.max_length:
        raise record.mistake(
            f"the prompt and {room} new tokens exceed {encoder.max_length:,} tokens"
        )
    return tokens


def _predictions(source: Path, pair: "ModelPair", room: int) -> Iterator[dict[str, Any]]:
    records, cut_off = files.read(source), 0
    while block := list(itertools.islice(records, _BLOCK_ROWS)):
        replies = pair.student.generate([_encode(each, pair.encoder, room) for each in block], room)
        for record, reply in zip(block, replies, strict=True):
            cut_off += reply[-1] not in pair.student.stops
            yield _prompt(record).columns | {_PREDICTION: pair.encoder.decode(reply)}
    if cut_off:
        message = f"{cut_off:,} answers were cut off at {room} tokens; raise --max-new-tokens"
        pair.run.log.warning("truncated", message=message)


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
