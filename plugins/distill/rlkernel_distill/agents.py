"""Agent types: named sets of module weights and data, and a run for each."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import attrs
import yaml

import rlkernel
from rlkernel_distill import migrations


@attrs.frozen
class ModuleOverride:
    weight: float | None = None
    """In place of the module's own."""
    data: Path | None = None
    """In place of the module's own."""


@attrs.frozen
class AgentType:
    data: Path | None = None
    """In place of trainer.data."""
    modules: dict[str, float | ModuleOverride] = attrs.Factory(dict)
    """For a module, a weight, or a mapping with `weight` and `data`. Others stay as they are."""

    def override(self, label: str) -> ModuleOverride:
        given = self.modules.get(label, ModuleOverride())
        return given if isinstance(given, ModuleOverride) else ModuleOverride(weight=given)

    def check(self, name: str, labels: Collection[str]) -> None:
        if not re.fullmatch(r"\w[\w-]*", name):  # It names a folder.
            raise ValueError(f"an agent's name is made of letters, digits, _ and -; got {name!r}")
        for label in self.modules:
            if label not in labels:
                hint = rlkernel.suggest(label, labels)
                raise ValueError(f"agents.{name} names {label!r}, which is no module here; {hint}")


def train_agents(
    source: str | Path, overrides: Sequence[str] = (), *, out: str | os.PathLike[str]
) -> Iterator[tuple[str, rlkernel.RunDirectory]]:
    """Train each agent of a config into ``out/NAME``, and yield its name and run as it ends.

    A run that is there already, from the same config, is resumed.
    """
    names = yaml.safe_load(rlkernel.config(source, overrides))["trainer"].get("agents")
    if not names:
        raise rlkernel.InputError(f"{source} has no trainer.agents")
    for name in names:
        chosen, folder = [*overrides, f'trainer.agent="{name}"'], Path(out) / name
        stored = folder / "config.yaml"
        if not stored.is_file():
            yield name, rlkernel.run(source, chosen, out=folder)
        elif migrations.config_of(stored) == yaml.safe_load(rlkernel.config(source, chosen)):
            yield name, rlkernel.resume(folder, trust=True)  # It names the caller's own code.
        else:
            raise rlkernel.InputError(f"{folder} holds a run of another config; choose another out")
