"""Using a trained student: chat, batch prediction and export."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

import attrs

import rlkernel
from rlkernel_distill.data import files
from rlkernel_distill.data.calls import Call
from rlkernel_distill.data.conversations import Conversation, Message, answer_text, read_tools
from rlkernel_distill.data.encoding import Encoder, Tokens
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.data.records import MAX_ROW, Record
from rlkernel_distill.data.row_options import shared_tools
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.exports import modelfile
from rlkernel_distill.options import Distill

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair
    from rlkernel_distill.models.language_model import LanguageModel

Folder: TypeAlias = str | os.PathLike[str]
Tools: TypeAlias = Sequence[Mapping[str, Any]] | Folder
Checkpoint: TypeAlias = int | Literal["best", "last"]
Speaker: TypeAlias = Literal["student", "base", "teacher"]
Quantization: TypeAlias = Literal["q8_0", "q4_0", "f16"]

QUANTIZATIONS = get_args(Quantization)
_CHAT_TOKENS = 8192
_PREDICTION, _CALLS, _BLOCK_ROWS = "prediction", "predicted_tool_calls", 256


def open_run(
    directory: Folder, overrides: Any, *, checkpoint: Checkpoint, trust: bool
) -> contextlib.AbstractContextManager[Any]:
    """Open a run without its rewards, its env or an untrusted endpoint: the student needs none."""
    unneeded = ["rewards", "env"]
    if not trust and _has_endpoint(directory):
        unneeded += ["trainer.teacher", "trainer.endpoint"]
    given = [overrides] if isinstance(overrides, Mapping | str) else overrides
    changes = [dict.fromkeys(unneeded), *given]
    return rlkernel.load(directory, changes, checkpoint=checkpoint, trust=trust, trained_by=Distill)


def _has_endpoint(directory: Folder) -> bool:
    trainer = rlkernel.RunDirectory(Path(directory)).config().get("trainer")
    return isinstance(trainer, dict) and bool(trainer.get("endpoint"))


@attrs.define
class Chat:
    """A conversation with each of a run's models. ``chat`` makes one."""

    _pair: "ModelPair"
    _student_only: "ModelPair"
    _system: str | None
    _tools: list[Any] | None
    _has_endpoint: bool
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

        Each also reads all that it was told and has replied since the last ``reset``. Any calls
        in the reply are in ``tool_calls``, and not in its text.
        """
        return self._send([{"role": "user", "content": text}], to, max_new_tokens, temperature)

    def tool_calls(self, of: Speaker = "student") -> list[Call]:
        """The calls in a model's last reply."""
        return list(self._histories.get(of, [{}])[-1].get("tool_calls", ()))

    def give_results(
        self,
        results: Sequence[str],
        to: Speaker = "student",
        *,
        max_new_tokens: int = 256,
        temperature: float = 0.0,
    ) -> str:
        """Give a result for each of ``tool_calls``, and return the reply, as ``say`` does."""
        calls = self.tool_calls(to)
        if isinstance(results, str) or not calls or len(results) != len(calls):
            raise rlkernel.InputError(
                f"give a list with a result for each call of the {to}, which made {len(calls)}"
            )
        messages = [
            {"role": "tool", "name": call["function"]["name"], "content": answer_text(result) or ""}
            for call, result in zip(calls, results, strict=True)
        ]
        return self._send(messages, to, max_new_tokens, temperature)

    def reset(self) -> None:
        """Forget all that has been said. The system message and the tools stay."""
        self._histories.clear()

    def _send(self, new: list[Message], to: Speaker, room: int, temperature: float) -> str:
        if to == "teacher" and self._has_endpoint and not self._pair.options.endpoint:
            raise rlkernel.InputError(
                "this would send the chat to trainer.endpoint; pass --trust if you trust it"
            )
        opening = [{"role": "system", "content": self._system}] if self._system else []
        asked = Conversation([*self._histories.get(to, opening), *new], self._tools)
        if to == "teacher" and not self._tools:
            text = self._pair.writer.say(asked, room, temperature)
            reply = {"role": "assistant", "content": text}
        else:
            student = self._student_only.student
            model = self._teacher() if to == "teacher" else student
            with student.untrained() if to == "base" else contextlib.nullcontext():
                (tokens,) = model.generate([student.encoder.prompt(asked, room)], room, temperature)
            reply = _reply(tokens, asked, student.encoder)
        self._histories[to] = [*asked.messages, reply]
        return str(reply["content"])

    def _teacher(self) -> "LanguageModel":
        if not self._pair.has_teacher_logits:
            raise rlkernel.InputError(
                "a chat with tools needs a local teacher with the student's tokenizer"
            )
        return self._pair.teacher.load()


@contextlib.contextmanager
def chat(
    directory: Folder,
    overrides: Sequence[str] = (),
    *,
    system: str | None = None,
    tools: Tools | None = None,
    checkpoint: Checkpoint = "best",
    trust: bool = False,
) -> Iterator[Chat]:
    """Open a run to talk to. ``system`` replaces the chat template's own system message.

    ``tools`` is a list of JSON schemas, or its file. By default they are the tools that the run
    trained with, if all its rows listed the same.
    """
    given = _read_tools(tools)
    with open_run(directory, overrides, checkpoint=checkpoint, trust=trust) as trainer:
        student_only = trainer.pair.student_only(max_length=_CHAT_TOKENS)
        if listed := shared_tools(trainer.run) if given is None else given:
            student_only.encoder.require_readable_calls(listed)
        yield Chat(trainer.pair, student_only, system, listed or None, _has_endpoint(directory))


def _read_tools(tools: Tools | None) -> list[Any] | None:
    if tools is None:
        return None
    if isinstance(tools, str | os.PathLike):
        text = rlkernel.read_text(tools, max_bytes=MAX_ROW)
        return read_tools(Record(str(tools), {"tools": text}), "tools")
    return read_tools(Record("the chat", {"tools": list(tools)}), "tools")


def _reply(tokens: Tokens, asked: Conversation, encoder: Encoder) -> Message:
    if asked.uses_tools:
        return encoder.message(tokens, asked.tools)
    return {"role": "assistant", "content": encoder.decode(tokens)}


def predict(
    directory: Folder,
    rows: Folder,
    overrides: Sequence[str] = (),
    *,
    out: Folder,
    force: bool = False,
    max_new_tokens: int | None = None,
    checkpoint: Checkpoint = "best",
    trust: bool = False,
) -> int:
    """Answer each row of a data file on its own, greedily, and return how many there were.

    ``out`` is JSON Lines: each row as it was, with ``prediction`` added. ``force`` replaces a file
    that exists, unless it is an input. ``max_new_tokens`` is by default the run's.

    A row with tools also gets ``predicted_tool_calls``. One that lists none is given those of
    ``chat``.
    """
    source, target = Path(rows), Path(out)
    if target.suffix.lower() != ".jsonl":
        raise rlkernel.InputError(f"{out} must be a .jsonl file")
    count = _count_rows(source)
    inputs = [source, rlkernel.RunDirectory(Path(directory))]
    with (
        rlkernel.write_outputs([target], inputs=inputs, force=force) as staged,
        open_run(directory, overrides, checkpoint=checkpoint, trust=trust) as trainer,
    ):
        room = max_new_tokens or trainer.options.max_new_tokens
        pair = trainer.pair.student_only(max_length=_CHAT_TOKENS)
        for record in files.read(source):  # A row that the template refuses is found first.
            _encode(record, _asked(record, pair), pair.encoder, room)
        with staged[target].open("w", encoding="utf-8") as file:
            for row in rlkernel.track(_predictions(source, pair, room), "Answering", count):
                print(json.dumps(row, ensure_ascii=False, default=str), file=file)
    return count


def _count_rows(source: Path) -> int:
    """Check every row, as far as that needs no model."""
    count = 0
    for record in files.read(source):
        count += 1
        for name in filter(_prompt(record).columns.__contains__, (_PREDICTION, _CALLS)):
            raise record.mistake(f"the row has a `{name}` already; rename that field")
    if not count:
        raise rlkernel.InputError(f"{source} has no rows")
    return count


def _prompt(record: Record) -> Prompt:
    is_pair = "chosen" in record and "rejected" in record
    return Prompt.of_pair(record) if is_pair else Prompt.read(record)


def _asked(record: Record, pair: "ModelPair") -> Conversation:
    asked = _prompt(record).conversation
    return attrs.evolve(asked, tools=asked.tools or shared_tools(pair.run) or None)


def _encode(record: Record, asked: Conversation, encoder: Encoder, room: int) -> Tokens:
    try:
        tokens = encoder.prompt(asked, 0)
        if asked.uses_tools:
            encoder.require_readable_calls(asked.tools)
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
        rows = [(record, _asked(record, pair)) for record in block]
        replies = pair.student.generate([_encode(*row, pair.encoder, room) for row in rows], room)
        for (record, asked), tokens in zip(rows, replies, strict=True):
            cut_off += tokens[-1] not in pair.student.stops
            reply = _reply(tokens, asked, pair.encoder)
            calls = {_CALLS: reply.get("tool_calls", [])} if asked.uses_tools else {}
            yield _prompt(record).columns | {_PREDICTION: reply["content"]} | calls
    if cut_off:
        message = f"{cut_off:,} answers were cut off at {room} tokens; raise --max-new-tokens"
        pair.run.log.warning("truncated", message=message)


def export(
    directory: Folder,
    overrides: Sequence[str] = (),
    *,
    out: Folder,
    quantize: Quantization | None = None,
    checkpoint: Checkpoint = "best",
    trust: bool = False,
    force: bool = False,
) -> Path | None:
    """Write the student with its adapter merged in, and return the path of Ollama's Modelfile.

    If ``out`` ends in ``.gguf`` it is a file for llama.cpp and Ollama, by default in ``q8_0``. Any
    other is a folder for transformers, in float32: 16 bits would round much of an adapter away.
    ``force`` replaces a GGUF and its Modelfile. If Ollama would give the student other prompts than
    it trained on, no Modelfile is written, and the result is ``None``.
    """
    target, is_gguf = Path(out), Path(out).suffix.lower() == ".gguf"
    if quantize and not is_gguf:
        raise rlkernel.InputError(f"only GGUF is quantised, and {out} does not end in .gguf")
    if quantize and quantize not in QUANTIZATIONS:
        hint = rlkernel.suggest(quantize, QUANTIZATIONS)
        raise rlkernel.InputError(f"there is no quantisation {quantize!r}; {hint}")
    instructions = modelfile.beside(target, force) if is_gguf else target / modelfile.NAME
    outputs = [target, instructions] if is_gguf else [target]
    inputs = [rlkernel.RunDirectory(Path(directory))]
    changes = ["device=cpu", "trainer.student_device=cpu", *overrides]
    with (
        rlkernel.write_outputs(outputs, inputs=inputs, force=force, folder=not is_gguf) as staged,
        open_run(directory, changes, checkpoint=checkpoint, trust=trust) as trainer,
        rlkernel.progress("Exporting"),
    ):
        pair = trainer.pair.student_only()
        from rlkernel_distill.exports import folder, gguf_model  # They import transformers.

        if is_gguf:
            gguf_model.require_supported(pair.student_source)
            student = pair.student_to_merge()
            gguf_model.write_gguf(student, staged[target], staged[instructions], quantize or "q8_0")
        else:
            folder.save_model(pair.student_to_merge(), staged[target])
        if obstacle := modelfile.obstacle(pair.encoder, pair.student_source.config):
            message = f"There is no Modelfile, because {obstacle}. Serve the model with llama.cpp"
            pair.run.log.warning("no_modelfile", message=message)
        elif cause := modelfile.obstacle_to_tools(pair.encoder):
            message = (
                f"The Modelfile has no tools, because {cause}. Ollama before 0.30 will refuse "
                "requests with tools; send those to llama.cpp"
            )
            pair.run.log.warning("no_tools_in_modelfile", message=message)
    if obstacle:
        instructions.unlink(missing_ok=True)  # It was for the GGUF that `force` has replaced.
        return None
    return instructions
