"""All that is known of earlier releases: their configs, checkpoints, rows and splits."""

import csv
import functools
import itertools
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import attrs
import numpy as np
import safetensors.torch
import torch
import yaml

import rlkernel
from rlkernel_distill.data import conversations, messages
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.records import Record, portable
from rlkernel_distill.data.repairs import Wording
from rlkernel_distill.data.splits import DataFile, Indices, Rows
from rlkernel_distill.data.spool import Spool
from rlkernel_distill.modules.curiosity import Request
from rlkernel_distill.modules.memory import Story
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.modules.multiple_choice import Choice
from rlkernel_distill.modules.reasoning import Problem

Reader: TypeAlias = Callable[[Path, Callable[[Record], Any]], DataFile]

# Every config had these options, which had to be at these values under any other algorithm.
_OPTIONS: dict[str, dict[str, Any]] = {
    "distillation": {
        "on_policy": 0,
        "teacher_writes": "nothing",
        "best_of": None,
        "min_reward": None,
    },
    "grpo": {"group_size": 8, "steps_per_batch": 1, "clip_range": 0.2, "kl_weight": 0},
    "dpo": {},
    "simpo": {"margin": 1},
}
_BETAS = {"dpo": 0.1, "simpo": 2.0}
"""What ``beta: null`` stood for."""
_PROMPT_COLUMNS = {"conversations", "input", "instruction", "messages", "prompt", "text"}
_KNOWN_COLUMNS = _PROMPT_COLUMNS | {
    *("completion", "output", "response", "system", "context", "history", "tools", "split"),
    *("label", "chosen", "rejected", "choices", "answer", "rationale", "evidence", "question"),
}
_OTHER_ANSWERS = ("messages", "conversations", "completion", "response", "output")
_REPRS: dict[type, tuple[str, ...]] = {
    Conversation: ("Conversation", "messages", "tools", "text"),
    Choice: ("Choice", "prompt", "replies", "right"),
    Request: ("Request", "prompt", "vague", "reply"),
    Story: ("Story", "context", "evidence", "prompt", "answer"),
    Problem: ("Problem", "prompt", "rationale", "answer"),
}
"""The name and the fields that each kind of row had in its ``repr``."""


def obsolete_options(given: dict[str, Any]) -> list[str]:
    """The other algorithms' options at their defaults, and ``beta: null``, which meant its own."""
    algorithm = str(given.get("algorithm") or "distillation").lower()
    if algorithm not in _OPTIONS:  # A third party's may have options of the same names.
        return []
    unused = {k: v for name in _OPTIONS.keys() - {algorithm} for k, v in _OPTIONS[name].items()}
    return [key for key, value in (unused | {"beta": None}).items() if given.get(key) == value]


def config_of(file: Path) -> Any:
    """A run's stored config, as plain data, with the options that a new run would store."""
    config = yaml.safe_load(file.read_bytes())
    trainer = config["trainer"]
    for key in obsolete_options(trainer):
        trainer.pop(key, None)
    if trainer.get("algorithm") in _BETAS:
        trainer.setdefault("beta", _BETAS[trainer["algorithm"]])
    trainer["lora"].setdefault("top_share", 1.0)
    for module in trainer["modules"].values():
        if module["use"] == "empathy":
            module.setdefault("opening", "")
    return config


def to_version_2(folder: Path, config: dict[str, Any]) -> None:
    """A checkpoint now records its batch size, and has LoRA only on a model's text layers."""
    file, trainer = folder / "state.json", config["trainer"]
    state = json.loads(file.read_bytes())
    if "batch_size" not in state:
        state["batch_size"] = trainer["batch_size"] * trainer["accumulation"]
        file.write_text(json.dumps(state), "utf-8")
    _drop_lora_of_towers(folder)


MIGRATIONS = (to_version_2,)


def _drop_lora_of_towers(folder: Path) -> None:
    """No text went through a multimodal model's towers, so their LoRA never had a gradient."""
    weights_file, optimizers_file = folder / "weights.safetensors", folder / "optimizers.pt"
    with safetensors.safe_open(weights_file, "pt") as stored:
        names = [name for name in stored.keys() if name.startswith("model.")]  # noqa: SIM118
    others = [name for name in names if not name.startswith("model.language_model.")]
    idle = {name for name in others if ".lora_" in name}
    if not idle or others == names:
        return
    weights = safetensors.torch.load(weights_file.read_bytes())
    kept = {k: v for k, v in weights.items() if k.removeprefix("initial/") not in idle}
    safetensors.torch.save_file(kept, weights_file)

    # An optimiser knows weights by their places, and has no state for one with no gradient. The
    # towers' lie before the first text layer's, which has some, or after the last.
    optimizers = torch.load(optimizers_file, map_location="cpu", weights_only=True)
    for optimizer in optimizers:
        (group,), state = optimizer["param_groups"], optimizer["state"]
        before = min([*state, len(idle)])
        unused = [place for place in group["params"][before:] if place not in state]
        after = unused[len(unused) - (len(idle) - before) :]
        group["params"] = [place for place in group["params"][before:] if place not in after]
    torch.save(optimizers, optimizers_file)


def sample_of(run: rlkernel.Run, key: str, sample: Path) -> Path:
    """The built-in rows that a run began with. Those of the five modules were once others."""
    former, pinned = SAMPLES / "former" / sample.name, run.pinned(key)
    if pinned and former.is_file() and DataFile.read(former, lambda _: "").digest == pinned:
        return former
    return sample


def wording_of(run: rlkernel.Run) -> Wording:
    """How a run writes tools. Those of format 1 were listed, and called, in the row's own JSON."""
    if rlkernel.RunDirectory(run.directory).record()["format"] > 1:
        return Wording()
    return Wording("verbatim", "<tools>[", "\n<tools>[", ", ", "]</tools>")


def has_main_rows(run: rlkernel.Run) -> bool:
    """Every run once had some, even if it named only modules. Ask before any file is pinned."""
    return bool(run.pinned("trainer.data"))


def reader_of(run: rlkernel.Run) -> Reader:
    """How a run reads its data files. Ask before any of them is pinned."""
    return functools.partial(_read_as_in_format_1, run) if _is_of_format_1(run) else DataFile.read


def needs_rows(run: rlkernel.Run, path: Path) -> bool:
    """Whether only the rows can tell what the run was trained on, and they are still there."""
    return _is_of_format_1(run) and path.is_file()


def _is_of_format_1(run: rlkernel.Run) -> bool:
    """Such a run has pinned its rows, and has stored no split."""
    return bool(run.pinned("trainer.data")) and not rlkernel.RunDirectory(run.directory).test_sets()


def _read_as_in_format_1(
    run: rlkernel.Run, path: Path, prompt_of: Callable[[Record], Any]
) -> DataFile:
    find_header = functools.partial(_header_under_title, run)
    file = DataFile.read(path, lambda record: prompt_of(_without_prefill(record)), find_header)
    return attrs.evolve(file, records=Spool(map(_without_prefill, file.records)))


def _header_under_title(run: rlkernel.Run, file: TextIO) -> tuple[int, str]:
    """A CSV's header was the first line that read as one, unless a later one displaced it."""
    lines, above, delimiter, header = list(itertools.islice(file, 20)), 0, ",", list[str]()
    for index, line in enumerate(lines):
        for candidate in ",;\t|":
            cells = next(csv.reader([line], delimiter=candidate, skipinitialspace=True))
            if _displaces(names := [cell.strip().casefold() for cell in cells], header):
                above, delimiter, header = index, candidate, names
        if header and line.count('"') % 2:  # The next lines are within a cell.
            break
    if re.search(r"\w", "".join(lines[:above])):
        message = f"{file.name}, line {above + 1} is taken for the header, and the rows follow it"
        run.log.warning("title", message=message)
    return above, delimiter


def _displaces(names: list[str], header: list[str]) -> bool:
    are_names = len(names) > 1 and all(re.fullmatch(r"[^\W\d][\w.-]*", name) for name in names)
    if not are_names and _PROMPT_COLUMNS.isdisjoint(names):
        return False
    known, before = (len(_KNOWN_COLUMNS.intersection(each)) for each in (names, header))
    is_padded = are_names and len(names) == len(header) and not any(header[1:])
    names_more = known > before and (known > 1 or known == len(names))
    return not header or names_more or (known == before > 0 and is_padded)


def _without_prefill(record: Record) -> Record:
    """The assistant's message that ended a prompt was the answer, as it is in ``messages``."""
    if any(name in record for name in _OTHER_ANSWERS) or not conversations.is_chat(record):
        return record
    lead = conversations.prompt_fields(record)[0]
    turns = record.structure(lead)
    last = messages.read(record.nested(lead, turns[-1])) if isinstance(turns, list) else None
    if not last or last.message["role"] != "assistant":
        return record
    whole = attrs.evolve(record, fields=record.fields.given | {"messages": record.fields[lead]})
    whole.fields.used = record.fields.used  # What is read of the one is not unused in the other.
    return whole


def former_split(
    data: DataFile, read: Callable[[Record], object], validation_share: float, test_share: float
) -> rlkernel.Splits[Indices]:
    """The split of a run that stored none: by a hash of the ``repr`` of what ``read`` returns."""
    free = Rows(data, data.marked(None))
    test, validation, train = rlkernel.hold_out(
        (_former_repr(read(portable(record))) for record in free),
        (0 if "test" in data.marks else test_share, 256),
        (0 if "validation" in data.marks else validation_share, 64),
    )
    return rlkernel.Splits(
        np.sort(free.indices[train]),
        np.union1d(free.indices[validation], data.marked("validation")),
        np.union1d(free.indices[test], data.marked("test")),
    )


def _former_repr(row: object) -> str:
    if type(row) not in _REPRS:
        return repr(row)
    name, *fields = _REPRS[type(row)]
    return f"{name}({', '.join(f'{each}={_former_repr(getattr(row, each))}' for each in fields)})"
