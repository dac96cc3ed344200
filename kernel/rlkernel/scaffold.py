"""Writing a new plugin's package from a template.

An entry point ``KIND`` in ``rlkernel.templates`` names a package with a folder ``KIND``. Its files
are laid over the kernel's ``package`` folder, and ``run.txt`` among them is the command to try.
``KIND_for_BATCH`` is the template for ``--for BATCH``. The component is the function ``score``, or
else the class ``$Name``.
"""

import importlib.resources
import importlib.util
import os
import re
import string
from pathlib import Path

from rlkernel.data.text import fold_name
from rlkernel.discovery import registry
from rlkernel.errors import InputError
from rlkernel.store.outputs import write_outputs

_SUFFIX = ".tmpl"  # So that no tool takes a template for code.
_RESERVED = {"false", "none", "total", "true"}  # Keywords as a class, or the sum of the terms.


def new(
    kind: str, name: str, *, out: str | os.PathLike[str] | None = None, batch: str | None = None
) -> Path:
    """Write a package with one working component, and return its folder: by default, ``name``.

    ``batch`` chooses a reward for one kind of batch, such as ``levels`` or ``audio``.
    """
    entry = registry.entry_point("templates", f"{kind}_for_{batch}" if batch else kind)
    kind, folder = entry.name.partition("_for_")[0], Path(out or name)
    group, label = kind + ("es" if kind.endswith("s") else "s"), fold_name(name)
    _require_free(group, label)
    words = {
        "kind": kind,
        "group": group,
        "name": label,
        "Name": label.title().replace("_", ""),
        "package": f"rlkernel_{label}",
        "distribution": f"rlkernel-{label.replace('_', '-')}",
        "requirement": registry.package_of(entry),
    }
    own = Path(str(importlib.resources.files(registry.load_entry_point(entry)))) / entry.name
    files = _files(Path(__file__).parent / "templates/package") | _files(own)
    is_function = "def score(" in files.get("PACKAGE/__init__.py", "").partition("\nclass ")[0]
    words["target"] = "score" if is_function else words["Name"]
    words["command"] = string.Template(files.pop("run.txt").strip()).substitute(words)
    if any(file.endswith(".yaml") for file in files):
        files["pyproject.toml"] += (
            '\n[project.entry-points."rlkernel.recipes"]\n$name = "$package"\n'
        )
    with write_outputs([folder], folder=True) as staged:
        for file, text in files.items():
            target = staged[folder] / file.replace("PACKAGE", words["package"]).replace(
                "NAME", label
            )
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(string.Template(text).substitute(words), "utf-8")
    return folder


def _require_free(group: str, label: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", label) or label in _RESERVED:
        raise InputError(f"{label!r} cannot be a name; try one such as my_idea")
    if importlib.util.find_spec(f"rlkernel_{label}") or registry.claims(group, label):
        raise InputError(f"an installed package has the name {label!r} already; choose another")


def _files(folder: Path) -> dict[str, str]:
    return {
        file.relative_to(folder).as_posix().removesuffix(_SUFFIX): file.read_text("utf-8")
        for file in sorted(folder.rglob(f"*{_SUFFIX}"))
    }
