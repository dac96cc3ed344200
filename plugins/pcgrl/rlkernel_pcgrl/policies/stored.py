"""A policy as a checkpoint stores it: all that decides its outputs, in one NumPy file."""

import collections
import re
from pathlib import Path
from typing import Any, Self, TypeAlias

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Floats

FILE = "policy.npz"
Weights: TypeAlias = dict[str, Floats]
"""A torch policy's ``state_dict``."""

_SETTINGS = "clip_inputs", "general_inputs"
_HIDDEN_LAYER = re.compile(
    r"(network(\.scorers\.0)?|features_extractor)\.(first|rest\.\d+)\.weight"
    r"|(mlp_extractor\.policy_net|actor\.latent_pi)\.\d+\.weight"
)


@attrs.frozen(eq=False)
class StoredPolicy:
    weights: Weights
    statistics: dict[str, dict[str, Any]]
    """The normaliser's ``mean``, ``var`` and ``count`` of ``returns`` and ``observations/KEY``."""
    clip_inputs: bool
    """Whether it was trained on features that are clipped; see ``envs/tiles/scaling.py``."""
    general_inputs: bool = False
    """Whether its inputs mean the same in every game; see ``envs/styled/features``."""

    @property
    def hidden(self) -> list[int]:
        """The widths of its hidden layers."""
        return [len(array) for name, array in self.weights.items() if _HIDDEN_LAYER.fullmatch(name)]

    @property
    def is_per_cell(self) -> bool:
        """Whether one network is shared by all cells, so that it fits a level of any size."""
        return "network.level_to_cells.weight" in self.weights

    @property
    def is_gaussian(self) -> bool:
        """Whether it is continuous SAC's, which makes a discrete choice by an argmax."""
        return "actor.mu.weight" in self.weights

    @property
    def normalized(self) -> list[str]:
        """The keys of the observation that it normalises. A plain array's is ``""``."""
        return [key.removeprefix("observations/") for key in self.statistics if key != "returns"]

    def write(self, folder: Path) -> None:
        arrays: dict[str, Any] = {name: getattr(self, name) for name in _SETTINGS}
        for group, members in {"weights": self.weights, **self.statistics}.items():
            arrays |= {f"{group}/{name}": array for name, array in members.items()}
        np.savez(folder / FILE, **arrays)

    @classmethod
    def read(cls, folder: Path) -> Self:
        groups: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        with np.load(folder / FILE) as arrays:
            for key, array in arrays.items():
                group, _, name = key.rpartition("/")
                groups[group][name] = array
        weights, settings = groups.pop("weights"), groups.pop("")
        return cls(weights, dict(groups), *(bool(settings[name]) for name in _SETTINGS))
