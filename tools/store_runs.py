"""Store a small run of each trainer, for later releases to open: ``python -m tools.store_runs``.

Run it for each new format or migration. Runs that are stored already are never made again.
"""

import importlib
import importlib.metadata
import json
import shutil
import tempfile
from pathlib import Path

import rlkernel
from rlkernel.store.directory import FORMAT
from rlkernel.testing import repeatable_metrics, tiny_config
from tools.jobs import ROOT, STATEFUL_JOBS


def archive_name(job):
    """A job's archive, in today's format and with today's version of its trainer's state."""
    (entry,) = importlib.metadata.entry_points(group="rlkernel.tiny_jobs", name=job)
    migrations = importlib.import_module(f"{entry.module.partition('.')[0]}.migrations")
    version = 1 + len(getattr(migrations, "MIGRATIONS", ()))
    return f"format-{FORMAT}-{job}{f'-v{version}' * (version > 1)}.tar.xz"


def store(job, target):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / job
        config = tiny_config(job, folder / "inputs")
        run = rlkernel.run(config, {"checkpoint.keep": 1}, out=folder / "run")
        # A relative path in a config is relative to that file, so the folder can go anywhere.
        named = ["config.yaml", "events.jsonl", "run.json", "artifacts/*/*.json"]
        for file in [file for pattern in named for file in run.path.glob(pattern)]:
            file.write_text(file.read_text("utf-8").replace(str(folder), ".."), "utf-8")
        shutil.rmtree(folder / "inputs/cache", ignore_errors=True)
        metrics = repeatable_metrics(run)
        (folder / "metrics.json").write_text(json.dumps(metrics))
        shutil.make_archive(target, "xztar", folder, owner="root", group="root")


if __name__ == "__main__":
    for name in STATEFUL_JOBS:
        archive = ROOT / "tests/project/stored" / archive_name(name)
        if not archive.exists():
            store(name, str(archive).removesuffix(".tar.xz"))
