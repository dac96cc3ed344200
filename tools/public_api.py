"""All that a user's program may rely on, a line each: ``python -m tools.public_api`` lists it."""

import importlib
import inspect
from pathlib import Path

import attrs
import click

import rlkernel
from rlkernel import hookspecs
from rlkernel.cli import main
from rlkernel.configuration.listing import describe_options
from rlkernel.contract.attributes import ComponentAttributes, TrainerAttributes
from rlkernel.contract.config import Config
from rlkernel.discovery.hooks import HOOKS

PLUGINS = sorted(path.name for path in Path(__file__).parents[1].glob("plugins/*/rlkernel_*"))
MODULES = [
    "rlkernel",
    "rlkernel.cli",
    "rlkernel.hub",
    "rlkernel.testing",
    "rlkernel.torch",
    *PLUGINS,
]
RECEIVED = {
    *("Phase", "Run", "RunWriter", "Component", "Trainer"),
    *("CacheInfo", "Chat", "Encoder", "LanguageModel", "ModuleBatch", "Score", "TokenBatch"),
    *("Level", "Solution", "Stats"),
    *("SweepResult", "TrialResult"),
    *("Algorithm", "Line", "Voice", "VoiceModel"),
}
"""Classes that users are handed, or implement, and never construct."""
MACHINERY = {
    "_LevelEnvBase": "episodes",
    "JournalWriter": "cut declare",
    "Phase": "description done note total",
    "RunWriter": "artifacts",
    "Encoder": "examples prompt_text stops",
    "TextBatch": "of of_texts",
    "LanguageModel": "logits enable_fast_path states stops",
    "Game": "bounds bounds_at goal landmarks main_route overlaps physics routes rows statistics "
    "table tile_probabilities ways weights win_rows",
    "Gates": "way",
    "Detour": "way",
    "Goal": "range_at",
    "Grid": "connectivity is_plain player survey topology what_if",
    "Level": "from_stats",
    "LevelQuality": "goal_weights",
    "LevelVectorEnv": "observe_terminated",
    "Movement": "arcs physics",
    "Route": "complete legs",
    "Target": "draw",
    "Traps": "cells",
    "Statistic": "fault landmarks limits measure named partial",
    "Stats": "bounds table take",
}
"""Members that only the package's own modules use, by the class that brings them."""
ATTRIBUTES = sorted(attrs.fields_dict(ComponentAttributes) | attrs.fields_dict(TrainerAttributes))


def installed():
    ours = {module.replace("_", "-") for module in MODULES}
    return [each for each in rlkernel.plugins() if each.package in ours]


def lines():
    for name in MODULES:
        module = importlib.import_module(name)
        for each in module.__all__:
            yield from _python(f"{name}.{each}", getattr(module, each))
    yield from (f"hook {name}{_signature(getattr(hookspecs, name))}" for name in HOOKS)
    yield from (f"attribute {name}" for name in ATTRIBUTES)
    yield from (f"key {option.name}: {option.type}" for option in describe_options(Config))
    for each in installed():
        yield f"{each.kind} {each.name}"
        yield from (f"{each.kind} {each.name} {o.name}: {o.type}" for o in each.options)
    yield from _command("rlkernel", main)


def _python(name, thing):
    if not isinstance(thing, type):
        yield name + (_signature(thing) if inspect.isfunction(thing) else "")
        return
    yield name
    ours = [base for base in thing.__mro__ if base.__module__.startswith("rlkernel")]
    members = {key: value for base in reversed(ours) for key, value in vars(base).items()}
    fields = dict.fromkeys(attrs.fields_dict(thing) if attrs.has(thing) else ())
    fields |= {key: None for base in ours for key in inspect.get_annotations(base)}
    hidden = {key for base in ours for key in MACHINERY.get(base.__name__, "").split()}
    for key, member in sorted((fields | members).items()):
        function = getattr(member, "__func__", member)
        public = thing.__name__ not in RECEIVED if key == "__init__" else key[0] != "_"
        if public and key not in hidden:
            yield f"{name}.{key}" + (_signature(function) if inspect.isfunction(function) else "")


def _signature(function):
    """Names, order, kinds and plain defaults. Annotations may be widened freely."""
    plain = (bool, int, float, str, type(None))
    parameters = [
        each.replace(
            annotation=each.empty,
            default=each.default
            if each.default is each.empty or type(each.default) in plain
            else ...,
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "…")


def _command(words, command):
    arguments = [p.name.upper() for p in command.params if isinstance(p, click.Argument)]
    yield " ".join(["$", words, *arguments])
    for option in (each for each in command.params if isinstance(each, click.Option)):
        yield from (f"$ {words} {flag}" for flag in [*option.opts, *option.secondary_opts])
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from _command(f"{words} {name}", command.get_command(context, name))


if __name__ == "__main__":
    print("\n".join(lines()))
