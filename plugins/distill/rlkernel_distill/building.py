"""Building a config's tasks. Every row is checked here, before any model is touched."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

import rlkernel
from rlkernel_distill import migrations
from rlkernel_distill.agents import AgentType
from rlkernel_distill.algorithms.algorithm import Algorithm
from rlkernel_distill.config import LEAST_BATCH_SIZE, DistillConfig
from rlkernel_distill.data import splits
from rlkernel_distill.data.records import Record
from rlkernel_distill.data.splits import DataFile, Dataset
from rlkernel_distill.episodes import jobs
from rlkernel_distill.modules.module import AnyModule
from rlkernel_distill.tasks.module import ModuleTask
from rlkernel_distill.tasks.task import MAIN, Task

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

_MOST_BATCH_SIZE, _LEAST_UPDATES = 64, 50


def build_tasks(
    options: DistillConfig,
    algorithm: rlkernel.Component[Algorithm],
    run: rlkernel.Run,
    make_pair: Callable[[], "ModelPair"],
) -> list[Task[Any]]:
    """The algorithm's task, and then one for each module that is enabled."""
    with algorithm.blamed("check"):
        algorithm.instance.check(options, run)
    agent = options.agents[options.agent] if options.agent else AgentType()
    modules = [_weighted(each, agent) for each in options.modules.values() if each.instance.enabled]
    reader = _Reader(options, run, migrations.reader_of(run))
    path = agent.data or options.data
    modules_only = bool(modules) and not (
        path or algorithm.instance.wants_sample(run) or migrations.has_main_rows(run)
    )
    datasets = [reader.main(algorithm, path, empty=modules_only)]
    datasets += [reader.module(each, agent.override(each.label).data) for each in modules]
    if modules:
        datasets = splits.keep_apart(run, "trainer.modules", datasets)

    pair = make_pair()
    rows = len(datasets[0].rows.train) // (options.accumulation * run.ranks)
    batch_size = options.batch_size or default_batch_size(rows, pair.student_source.device)
    main = algorithm.instance.task(
        pair=pair,
        component=algorithm,
        label=MAIN,
        dataset=datasets[0],
        batch_size=batch_size * options.accumulation,
        losses=[] if modules_only else algorithm.instance.losses(run),
    )
    tasks = [main] + [
        ModuleTask(
            pair=pair,
            component=module,
            label=module.label,
            dataset=dataset,
            batch_size=module.instance.batch_size,
            learning_rate=module.instance.learning_rate,
        )
        for module, dataset in zip(modules, datasets[1:], strict=True)
    ]
    for task in tasks:
        if run.training and not task.dataset.rows.train and (task.trains or not modules):
            raise rlkernel.InputError(f"{task.dataset.path} has no training rows")
    return tasks


def default_batch_size(rows: int, device: str) -> int:
    """A GPU takes many rows in the time of a few, but an epoch still needs enough updates."""
    most = _MOST_BATCH_SIZE if device.startswith("cuda") else LEAST_BATCH_SIZE
    return max(LEAST_BATCH_SIZE, min(rows // _LEAST_UPDATES, most))


def _weighted(
    module: rlkernel.Component[AnyModule], agent: AgentType
) -> rlkernel.Component[AnyModule]:
    weight = agent.override(module.label).weight
    return module if weight is None else attrs.evolve(module, weight=weight)


@attrs.frozen
class _Reader:
    """Reads, checks and splits each task's rows."""

    options: DistillConfig
    run: rlkernel.Run
    read: migrations.Reader

    def main(
        self, algorithm: rlkernel.Component[Algorithm], path: Path | None, *, empty: bool
    ) -> Dataset:
        """If ``empty``, it has no rows but those of ``trainer.test_data``."""
        run, test_path = self.run, self.options.test_data
        path = path or self._sample(MAIN, (run.config.env or algorithm).instance.sample)
        question = functools.partial(algorithm.instance.question, run=run)

        def read(file: Path) -> DataFile:
            with algorithm.blamed("question"):
                return self.read(file, question)

        test = read(test_path) if test_path else None
        # Few-shot takes training rows.
        judges_calls = test and "tools" in test.columns and path.exists()
        needed = run.training or not test or run.config.rewards or run.config.env or judges_calls
        reads = not empty and (needed or migrations.needs_rows(run, path))
        data = read(path) if reads else DataFile(path)
        if run.config.env and jobs.share_prompts(data):
            data = jobs.numbered_if_alike(self.read(path, jobs.identity))
            test = test and self.read(test.path, jobs.identity)
        return self._split(MAIN, data, test, question)

    def module(self, component: rlkernel.Component[AnyModule], path: Path | None) -> Dataset:
        module, key = component.instance, f"trainer.modules.{component.label}.data"
        path = path or module.data or self._sample(key, module.sample)

        def group(record: Record) -> str:
            module.read(record)
            return module.group_of(record)

        with component.blamed("read"):
            data = self.read(path, group)
        return self._split(key, data, None, module.read)

    def _sample(self, key: str, sample: Path | None) -> Path:
        if sample is None:
            raise rlkernel.InputError(f"{key}: is required")
        return migrations.sample_of(self.run, key, sample)

    def _split(
        self, key: str, data: DataFile, test: DataFile | None, read: Callable[[Record], object]
    ) -> Dataset:
        options = self.options
        shares = {"validation_share": options.validation_share, "test_share": options.test_share}
        former = functools.partial(migrations.former_split, data, read, **shares)
        return splits.split(self.run, key, data, test, former=former, **shares)
