"""A short but real run of each trainer, and what it must end with."""

import hashlib
from pathlib import Path

import attrs
import h5py
import safetensors.torch
import torch

import rlkernel
from rlkernel.testing import repeatable_metrics, tiny_config

UPDATES, FAULTY_UPDATE = 8, 5


@attrs.frozen
class Job:
    config: dict
    overrides: dict

    @classmethod
    def named(cls, name, folder):
        """The job also has a term and an observer that do nothing until they are told to."""
        config = tiny_config(name, folder)
        has_losses = name in {"distill", "preferences"}
        kind, term = ("losses", "Loss") if has_losses else ("rewards", "Reward")
        (folder / "notes.txt").write_text("as it was")
        return cls(
            config,
            {
                "stop": {"updates": UPDATES},
                "validate.every_updates": 3,
                "checkpoint": {"every_updates": 2, "keep": 2},
                f"{kind}.saboteur.use": f"benchmarks.faults.saboteurs:{term}",
                "observers.meddler.use": "benchmarks.faults.saboteurs:Meddler",
                "observers.meddler.notes": folder / "notes.txt",
            },
        )

    def go(self, out):
        """Start the run, or go on with it, as its owner would."""
        if (out / "run.json").exists():
            return rlkernel.resume(out, trust=True, quiet=True)
        return rlkernel.run(self.config, self.overrides, out=out, quiet=True)


def outcome(path):
    """All that must be the same as in a run left alone."""
    run = rlkernel.RunDirectory(path)
    files = sorted(Path(path, f"checkpoints/{UPDATES:08d}/model").iterdir())
    artifacts = Path(path, "artifacts")
    return {
        "status": run.status(),
        "weights": [_digests(_tensors(file)) for file in files],
        "metrics": repeatable_metrics(path),
        "metrics.h5": _stored_steps(path),
        "results": [result for result in run.results() if not result.measure.startswith("ms ")],
        "artifacts": sorted(file.relative_to(artifacts) for file in artifacts.rglob("*")),
    }


def _tensors(file):
    if file.suffix == ".safetensors":
        return safetensors.torch.load_file(file)
    return torch.load(file, weights_only=True) if file.suffix == ".pt" else None


def _digests(value):
    if isinstance(value, dict):
        return {key: _digests(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_digests(item) for item in value]
    if isinstance(value, torch.Tensor):
        return hashlib.sha256(value.detach().numpy().tobytes()).hexdigest()
    return value


def _stored_steps(path):
    with h5py.File(Path(path, "metrics.h5")) as file:
        return file["steps/step"][:].tolist()
