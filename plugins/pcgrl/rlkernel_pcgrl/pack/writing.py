"""Writing a pack's folder: ``pack.json``, and a loader for each language."""

import importlib.resources
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.formats.references import with_references
from rlkernel_pcgrl.generation.sampler import LevelSampler
from rlkernel_pcgrl.pack import building
from rlkernel_pcgrl.pack.format import FILE_NAME, Pack, encode
from rlkernel_pcgrl.timing.deadline import Deadline

LOADERS = ("levels.mjs", "Levels.cs", "levels.gd")
LAYOUTS, WHOLE_LEVELS = 1000, 200
"""How many a pack holds by default."""


def default_count(sampler: LevelSampler) -> int:
    return WHOLE_LEVELS if building.obstacle(sampler.request) else LAYOUTS


def write(
    sampler: LevelSampler, folder: Path, count: int, limit: Deadline, *, force: bool, jobs: int = 1
) -> Pack:
    """Check that the files may be written, make up to ``count`` levels, and write their pack."""
    request = sampler.request
    inputs = [*request.inputs, *request.task.rules.inputs]
    inputs += with_references(each for each in inputs if isinstance(each, Path))
    files = [folder / name for name in (*LOADERS, FILE_NAME)]
    with rlkernel.write_outputs(files, inputs=inputs, force=force) as staged:
        if not (levels := sampler.take(count, raw=False, limit=limit, jobs=jobs)):
            problem = "found no level that meets every goal, so there is nothing to pack"
            raise rlkernel.RunError("\n".join([problem, *sampler.tally.reasons()]))
        pack = building.build(request, levels, folder)
        staged[folder / FILE_NAME].write_bytes(encode(pack).encode())
        for name in LOADERS:
            source = importlib.resources.files(__package__) / "loaders" / name
            staged[folder / name].write_bytes(source.read_bytes())
    return pack
