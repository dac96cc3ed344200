"""The template options and the tools that all training rows share, which a run keeps."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

import rlkernel
from rlkernel_distill.data.conversations import Conversation

_PIN = "trainer.data.chat_template_kwargs"
TOOLS_PIN = "trainer.data.tools"


@attrs.define
class RowOptions:
    """The options of a file's training rows."""

    _shared: dict[str, Any] | None = None
    _names: set[str] = attrs.Factory(set)
    _tools: list[Any] | None = None

    def add(self, row: Conversation) -> None:
        self._tools = row.tools if self._shared is None or row.tools == self._tools else None
        own = {name: value for name, value in row.template_options.items() if name != "documents"}
        before = own if self._shared is None else self._shared
        self._shared = {name: value for name, value in before.items() if own.get(name) == value}
        self._names |= own.keys()

    def record(self, run: rlkernel.Run, file: Path) -> None:
        """Store those on which all rows agree with a new run, since an export reads no rows."""
        if not run.training or run.step:
            return
        if self._shared:
            run.pin(_PIN, json.dumps(self._shared, sort_keys=True, default=str), file)
        if self._tools:
            run.pin(TOOLS_PIN, json.dumps(self._tools, default=str), file)
        if differing := ", ".join(sorted(self._names.difference(self._shared or ()))):
            message = (
                f"{file}: the rows differ in {differing}, so chat and exports use the value in "
                "trainer.template_options, or else the template's default"
            )
            run.log.warning("row_options", message=message)


def shared_tools(run: rlkernel.Run) -> list[Any]:
    """The tools that the run trained with, if all its rows listed the same."""
    return list(json.loads(run.pinned(TOOLS_PIN) or "[]"))


def shared_by_rows(run: rlkernel.Run, configured: Mapping[str, Any]) -> dict[str, Any]:
    """The options on which the run's rows agreed, but for any that is overridden on opening it."""
    shared = json.loads(run.pinned(_PIN) or "{}")
    if not shared or run.training:
        return dict(shared)
    stored = rlkernel.RunDirectory(run.directory).config()["trainer"].get("template_options") or {}
    return {name: v for name, v in shared.items() if configured.get(name) == stored.get(name)}
