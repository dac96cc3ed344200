"""Train models against rewards that you write.

Names load on first use, so that ``rlkernel --help`` pays for none of them.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rlkernel.api import check, evaluate, load, load_config, resume, run
    from rlkernel.configuration.describe import config
    from rlkernel.configuration.listing import plugins
    from rlkernel.configuration.yaml_file import YamlFile
    from rlkernel.console.display import Phase, progress, track
    from rlkernel.console.escaping import printable
    from rlkernel.contract.batch import Batch
    from rlkernel.contract.component import Component
    from rlkernel.contract.options import ADJUSTABLE, Kind, NameOrPath
    from rlkernel.contract.run import Run
    from rlkernel.contract.trainer import Trainer
    from rlkernel.data.hashing import digest
    from rlkernel.data.paths import strip_paths
    from rlkernel.data.seeds import derive_rng, derive_seed
    from rlkernel.data.splits import Splits, hold_out
    from rlkernel.data.text import fold_name, read_text
    from rlkernel.discovery.importing import import_code
    from rlkernel.discovery.registry import resolve
    from rlkernel.errors import InputError, Interrupted, RunError, suggest
    from rlkernel.evaluation.result import Result
    from rlkernel.evaluation.score import Score, compare
    from rlkernel.evaluation.verdict import verdict
    from rlkernel.hookspecs import hookimpl
    from rlkernel.scaffold import new
    from rlkernel.store.atomic import write_aside
    from rlkernel.store.directory import RunDirectory
    from rlkernel.store.journal import JournalReader, JournalWriter, Series
    from rlkernel.store.outputs import write_outputs
    from rlkernel.store.writer import RunWriter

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
    "Phase",
    "Result",
    "Run",
    "RunDirectory",
    "RunError",
    "RunWriter",
    "Score",
    "Series",
    "Splits",
    "Trainer",
    "YamlFile",
    "check",
    "compare",
    "config",
    "derive_rng",
    "derive_seed",
    "digest",
    "evaluate",
    "fold_name",
    "hold_out",
    "hookimpl",
    "import_code",
    "load",
    "load_config",
    "new",
    "plugins",
    "printable",
    "progress",
    "read_text",
    "resolve",
    "resume",
    "run",
    "strip_paths",
    "suggest",
    "track",
    "verdict",
    "write_aside",
    "write_outputs",
]

_EXPORTS = {
    "api": ["check", "evaluate", "load", "load_config", "resume", "run"],
    "configuration.describe": ["config"],
    "configuration.listing": ["plugins"],
    "configuration.yaml_file": ["YamlFile"],
    "console.display": ["Phase", "progress", "track"],
    "console.escaping": ["printable"],
    "contract.batch": ["Batch"],
    "contract.component": ["Component"],
    "contract.options": ["ADJUSTABLE", "Kind", "NameOrPath"],
    "contract.run": ["Run"],
    "contract.trainer": ["Trainer"],
    "data.hashing": ["digest"],
    "data.paths": ["strip_paths"],
    "data.seeds": ["derive_rng", "derive_seed"],
    "data.splits": ["Splits", "hold_out"],
    "data.text": ["fold_name", "read_text"],
    "discovery.importing": ["import_code"],
    "discovery.registry": ["resolve"],
    "errors": ["InputError", "Interrupted", "RunError", "suggest"],
    "evaluation.result": ["Result"],
    "evaluation.score": ["Score", "compare"],
    "evaluation.verdict": ["verdict"],
    "hookspecs": ["hookimpl"],
    "scaffold": ["new"],
    "store.atomic": ["write_aside"],
    "store.directory": ["RunDirectory"],
    "store.journal": ["JournalReader", "JournalWriter", "Series"],
    "store.outputs": ["write_outputs"],
    "store.writer": ["RunWriter"],
}

if not TYPE_CHECKING:  # A module-level __getattr__ would hide misspelt names from type checkers.

    def __getattr__(name: str) -> object:
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"rlkernel.{module}"), name)
                return globals()[name]
        raise AttributeError(f"module 'rlkernel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
