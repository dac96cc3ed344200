"""Write the files that are made from the code: ``python -m tools.generate``."""

import inspect
import json
import re
import textwrap
import tomllib
from pathlib import Path

import rlkernel
from rlkernel import hookspecs
from rlkernel.configuration.describe import docstrings
from rlkernel.configuration.listing import describe_options
from rlkernel.contract.attributes import ComponentAttributes, TrainerAttributes
from rlkernel.contract.config import Config
from rlkernel.discovery.hooks import HOOKS
from tools import public_api

ROOT = Path(__file__).parents[1]
MADE = "Made from the code by `python -m tools.generate`."
_NOT_COMPONENTS = {"commands", "recipes", "templates", "tiny_jobs"}


def catalogue():
    lines = [f"# Each plugin's entry points, by its folder. {MADE}"]
    for file in sorted(ROOT.glob("plugins/*/pyproject.toml")):
        groups = tomllib.loads(file.read_text("utf-8"))["project"]["entry-points"]
        lines += ["", f"[{file.parent.name}]"]
        lines += [f"{group.partition('.')[2]} = {json.dumps([*groups[group]])}" for group in groups]
    return lines


def hooks():
    lines = ["# Hooks", "", MADE, "", _prose(hookspecs).partition("\n\n")[2]]
    for name in HOOKS:
        lines += _member(name, getattr(hookspecs, name), "##")
    for title, cls in [("`run`", rlkernel.Run), ("Trainers", rlkernel.Trainer)]:
        lines += ["", f"## {title}", "", _prose(cls)]
        if fields := [[f"`{key}`", _ticked(text)] for key, text in docstrings(cls).items()]:
            lines += _table(["field", "is"], fields)
        for name, member in vars(cls).items():
            if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property)):
                lines += _member(name, member, "###")
    lines += ["", "## Attributes"]
    for cls in (ComponentAttributes, TrainerAttributes):
        rows = [[f"`{key}`", _ticked(text)] for key, text in docstrings(cls).items()]
        lines += ["", _prose(cls), *_table(["attribute", "is"], rows)]
    return lines


def options():
    lines = ["# Options", "", f"{MADE} `rlkernel plugins NAME` prints a component's table, and"]
    lines += ["[Config](../kernel/config.md) says how values are read.", "", "## The kernel"]
    lines += _options(describe_options(Config))
    ours = [each for each in public_api.installed() if each.package != "rlkernel"]
    for package in sorted({each.package for each in ours}):
        lines += ["", f"## {package}"]
        for each in ours:
            if each.package == package and each.kind not in _NOT_COMPONENTS:
                lines += ["", f"### {each.kind}: `{each.name}`", "", each.summary]
                lines += _options(each.options) if each.options else []
    return lines


def _options(described):
    rows = [[f"`{each.name}`", each.type, f"`{each.default}`", each.meaning] for each in described]
    return _table(["option", "type", "default", "meaning"], rows)


def _table(header, rows):
    cells = [header, ["---"] * len(header), *rows]
    return ["", *(f"| {' | '.join(c.replace('|', '&#124;') for c in row)} |" for row in cells)]


def _member(name, member, level):
    parameters = ""
    if not isinstance(member, property):
        names = [each for each in inspect.signature(member).parameters if each != "self"]
        parameters = f"({', '.join(names)})"
    return ["", f"{level} `{name}{parameters}`", "", _prose(member)]


def _prose(thing):
    def fenced(found):
        language = "python" if "def " in found[2] else "text"
        lead = "" if found[1] == "Example" else f"{found[1]}:\n\n"
        return f"{lead}```{language}\n{textwrap.dedent(found[2]).rstrip()}\n```\n"

    text = _ticked(inspect.getdoc(thing) or "") + "\n"
    return re.sub(r"^(.*)::\n\n((?:    .*\n)+)", fenced, text, flags=re.M).rstrip()


def _ticked(text):
    return text.replace("``", "`")


FILES = {
    "docs/reference/hooks.md": hooks,
    "docs/reference/options.md": options,
    "kernel/rlkernel/discovery/catalogue.toml": catalogue,
}


def text(file):
    return "\n".join(FILES[file]()) + "\n"


if __name__ == "__main__":
    for name in FILES:
        (ROOT / name).write_text(text(name), "utf-8")
