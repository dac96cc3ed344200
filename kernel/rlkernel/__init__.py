"""Train models against rewards that you write.

Names load on first use, so that ``rlkernel --help`` pays for none of them.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rlkernel.batch import Batch
    from rlkernel.components import Component
    from rlkernel.configuration.describe import config
    from rlkernel.configuration.options import ADJUSTABLE, Kind, NameOrPath
    from rlkernel.context import Run
    from rlkernel.errors import InputError, Interrupted, RunError, suggest
    from rlkernel.hookspecs import hookimpl
    from rlkernel.jobs import evaluate, load, resume, run
    from rlkernel.listing import plugins
    from rlkernel.registry import resolve
    from rlkernel.results import Result
    from rlkernel.scaffold import new
    from rlkernel.splits import hold_out
    from rlkernel.store.atomic import write_aside
    from rlkernel.store.directory import RunDirectory
    from rlkernel.store.journal import JournalReader, JournalWriter, Series
    from rlkernel.store.writer import RunWriter
    from rlkernel.text import printable, read_text
    from rlkernel.trainer import Trainer
    from rlkernel.trust import import_code

__all__ = [
    "ADJUSTABLE",
    "Batch",
    "Component",
    "InputError",
    "Interrupted",
    "JournalReader",
    "JournalWriter",
    "Kind",
    "NameOrPath",
    "Result",
    "Run",
    "RunDirectory",
    "RunError",
    "RunWriter",
    "Series",
    "Trainer",
    "config",
    "evaluate",
    "hold_out",
    "hookimpl",
    "import_code",
    "load",
    "new",
    "plugins",
    "printable",
    "read_text",
    "resolve",
    "resume",
    "run",
    "suggest",
    "write_aside",
]

_HOMES = {
    "batch": ["Batch"],
    "components": ["Component"],
    "configuration.describe": ["config"],
    "configuration.options": ["ADJUSTABLE", "Kind", "NameOrPath"],
    "context": ["Run"],
    "errors": ["InputError", "Interrupted", "RunError", "suggest"],
    "hookspecs": ["hookimpl"],
    "jobs": ["evaluate", "load", "resume", "run"],
    "listing": ["plugins"],
    "registry": ["resolve"],
    "results": ["Result"],
    "scaffold": ["new"],
    "splits": ["hold_out"],
    "store.atomic": ["write_aside"],
    "store.directory": ["RunDirectory"],
    "store.journal": ["JournalReader", "JournalWriter", "Series"],
    "store.writer": ["RunWriter"],
    "text": ["printable", "read_text"],
    "trainer": ["Trainer"],
    "trust": ["import_code"],
}

if not TYPE_CHECKING:  # A module-level __getattr__ would hide misspelt names from type checkers.

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"rlkernel.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'rlkernel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
