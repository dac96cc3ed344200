"""Finding component classes and recipes: by entry point, in a file, or in a module."""

import contextlib
import importlib.metadata
import importlib.resources
import inspect
from pathlib import Path
from typing import Any

from rlkernel.contract.component import Component, singular
from rlkernel.data.text import fold_name
from rlkernel.discovery import catalogue, functions, hooks
from rlkernel.discovery.importing import anchored, import_code
from rlkernel.errors import FAILURES, InputError, explain, suggest


def claims(kind: str, name: str) -> list[importlib.metadata.EntryPoint]:
    group = importlib.metadata.entry_points(group=f"rlkernel.{kind}")
    return [entry for entry in group if fold_name(entry.name) == fold_name(name)]


def entry_point(kind: str, name: str) -> importlib.metadata.EntryPoint:
    found = claims(kind, name)
    if not found:
        known = importlib.metadata.entry_points(group=f"rlkernel.{kind}").names
        hint = catalogue.hint(kind, fold_name(name)) or suggest(name, known)
        raise InputError(f"no {singular(kind)} {name!r} is installed; {hint}")
    if len(found) > 1:
        packages = " and ".join(sorted(package_of(entry) for entry in found))
        raise InputError(f"{packages} both offer the {singular(kind)} {name!r}; uninstall one")
    return found[0]


def load_entry_point(entry: importlib.metadata.EntryPoint) -> Any:
    try:
        return entry.load()
    except FAILURES as error:
        message = f"{entry.name!r} from {package_of(entry)} cannot be loaded: {explain(error)}"
        raise InputError(message) from error


def find_class(kind: str, use: str, folder: Path, *, called: bool = False) -> tuple[type, str]:
    """The class that ``use`` names, and a spelling of ``use`` that finds it from any folder.

    If components of this kind are ``called``, a function may stand for the class.
    """
    source, colon, name = use.rpartition(":")
    takes_functions = called or kind in functions.KINDS
    noun, example = ("function or class", "score") if takes_functions else ("class", "MyClass")
    if use.endswith(".py"):
        raise InputError(f"name the {noun} too, as in {use}:{example}")
    if not colon:
        entry = entry_point(kind, use)
        found, use = load_entry_point(entry), entry.name
    else:
        source = anchored(source, folder)
        offered = {key: each for key, each in vars(import_code(source)).items() if callable(each)}
        if name not in offered:
            raise InputError(f"{source} has no {noun} {name!r}; {suggest(name, offered)}")
        found, use = offered[name], f"{source}:{name}"
    if takes_functions and callable(found) and not isinstance(found, type):
        return functions.as_callable(found) if called else functions.as_class(kind, found), use
    if not isinstance(found, type):
        raise InputError(f"{use} is not a {noun}")
    return found, use


def resolve(kind: str, use: str) -> Component[Any]:
    """The component that ``use`` names, with its default options."""
    cls, use = find_class(kind, use, Path.cwd())
    component = Component(kind, use, use.rpartition(":")[2], cls())
    hooks.register(component)
    return component


def find_recipe(name: str) -> Path:
    """The file of a recipe such as ``pcgrl/zelda``."""
    known: dict[str, Path] = {}
    family = fold_name(name.partition("/")[0])
    if claims("recipes", family) or catalogue.hint("recipes", family):
        known = recipes(entry_point("recipes", family))
    else:  # All the others, to suggest one.
        for entry in importlib.metadata.entry_points(group="rlkernel.recipes"):
            with contextlib.suppress(InputError):
                known |= recipes(entry)
    for recipe, path in known.items():
        if fold_name(recipe) == fold_name(name):
            return path
    raise InputError(f"{name!r} is neither a file nor an installed recipe; {suggest(name, known)}")


def recipes(entry: importlib.metadata.EntryPoint) -> dict[str, Path]:
    folder = Path(str(importlib.resources.files(load_entry_point(entry))))
    return {f"{entry.name}/{path.stem}": path for path in sorted(folder.glob("*.yaml"))}


def summary(thing: object) -> str:
    return (inspect.getdoc(thing) or "").partition("\n")[0]


def package_of(entry: importlib.metadata.EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module
