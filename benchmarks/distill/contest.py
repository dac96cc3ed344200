"""Running contenders in processes of their own, on one thread, and timing their updates alone.

They take turns, an update each, so that a machine whose speed drifts treats them all alike.
"""

import argparse
import concurrent.futures
import json
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import attrs
import torch

import rlkernel
from rlkernel.cli import print_table

STUDENT = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEACHER = "HuggingFaceTB/SmolLM2-360M-Instruct"


def peak_bytes():
    if torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated()
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def clock():
    """CPU time; or, once a GPU is in use, the wall clock's when it has done its work."""
    if not torch.cuda.is_initialized():
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


@attrs.frozen
class Lap:
    tokens: int
    seconds: float
    peak_bytes: int = attrs.Factory(peak_bytes)


@attrs.define
class Stopwatch:
    """An observer that does for our trainer what ``Callback`` does for TRL's."""

    @rlkernel.hookimpl
    def on_checkpoint(self, run):
        if run.step == 0:
            stamp()

    @rlkernel.hookimpl
    def on_step(self):
        stamp()


STAMPS = []
"""This process's clock before its first update, and after each."""
TURNS = {}


def stamp():
    STAMPS.append(clock())
    if TURNS:
        if len(STAMPS) > 1:
            TURNS["floor"].release()
        TURNS["round"].wait()
        TURNS["floor"].acquire()


def compete(contenders):
    """Each contender's lap, by name. All must make the same number of updates."""
    context, count = multiprocessing.get_context("spawn"), len(contenders)
    turns = {"floor": context.Lock(), "round": context.Barrier(count)}
    with concurrent.futures.ProcessPoolExecutor(count, context, _enter, (turns,)) as pool:
        laps = {name: pool.submit(_run, contender) for name, contender in contenders.items()}
        return {name: lap.result() for name, lap in laps.items()}


def _enter(turns):
    torch.set_num_threads(1)
    TURNS.update(turns)


def _run(contender):
    try:
        return contender()
    except BaseException:
        TURNS["round"].abort()
        raise
    finally:
        if STAMPS:
            TURNS["floor"].release()


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("data", type=Path, help="the folder of data files")
    return arguments


def read_rows(path, split):
    rows = map(json.loads, path.read_text("utf-8").splitlines())
    return [row for row in rows if row["split"] == split]


def write_rows(rows, path):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return path


def ours(rows, overrides, recipe="distill/chat"):
    """One epoch of a recipe over ``rows``, with nothing held out."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "device": "cpu",
            "checkpoint.every_minutes": 1000,
            "observers.stopwatch.use": Stopwatch,
            "trainer.data": write_rows(rows, Path(folder, "rows.jsonl")),
            "trainer.validation_share": 0,
            "trainer.test_share": 0,
        }
        run = rlkernel.run(recipe, settings | overrides, out=Path(folder, "run"), quiet=True)
        return Lap(run.record()["summary"]["steps"], STAMPS[-1] - STAMPS[0])


def trl(
    trainer_class,
    config_class,
    rows,
    *,
    student=STUDENT,
    device="cpu",
    dtype=None,
    callbacks=(),
    extras=None,
    **settings,
):
    """One epoch of a TRL trainer, with the same model, adapter and precision as ``ours``.

    ``extras`` takes the dtype, and gives the trainer's other arguments.
    """
    import datasets
    import peft
    import transformers

    from rlkernel.torch import choose_precision

    class Counting(trainer_class):
        tokens = 0

        def compute_loss(self, model, inputs, *arguments, **options):
            has_mask = "completion_mask" in inputs  # GKD marks what it trains on by its labels.
            trained = inputs["completion_mask"] if has_mask else inputs["labels"] != -100
            self.tokens += int(trained.sum())
            return super().compute_loss(model, inputs, *arguments, **options)

    class Callback(transformers.TrainerCallback):
        def on_train_begin(self, *_, **__):
            stamp()

        on_step_end = on_train_begin

    dtype = dtype or choose_precision("auto", device)
    defaults = {
        "use_cpu": device == "cpu",
        "bf16": dtype == torch.bfloat16,
        "gradient_checkpointing": False,
        "num_train_epochs": 1,
        "learning_rate": 5e-4,
        "save_strategy": "no",
        "logging_strategy": "no",
        "disable_tqdm": True,
        "report_to": "none",
    }
    with tempfile.TemporaryDirectory() as folder:
        trainer = Counting(
            model=load(student, dtype),
            args=config_class(output_dir=folder, **defaults | settings),
            callbacks=[Callback(), *callbacks],
            train_dataset=datasets.Dataset.from_list(rows),
            peft_config=peft.LoraConfig(
                task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear"
            ),
            **{"processing_class": transformers.AutoTokenizer.from_pretrained(student)}
            | (extras(dtype) if extras else {}),
        )
        trainer.train()
        return Lap(trainer.tokens, STAMPS[-1] - STAMPS[0])


def load(name, dtype):
    import transformers

    return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype)


def with_teacher(dtype, teacher=TEACHER):
    return {"teacher_model": load(teacher, dtype)}


def report(laps, unit="CPU-s"):
    """Print each lap beside the fastest of TRL's."""
    peers = [lap for name, lap in laps.items() if name.startswith("TRL")]
    peer = max(peers, key=lambda lap: lap.tokens / lap.seconds)
    print_table(
        ["", "tokens", unit, f"tokens a {unit}", "× TRL", f"rows a {unit}, × TRL", "peak GB"],
        [
            [
                name,
                f"{lap.tokens:,}",
                f"{lap.seconds:.1f}",
                f"{lap.tokens / lap.seconds:.1f}",
                f"{lap.tokens / lap.seconds / (peer.tokens / peer.seconds):.2f}",
                f"{peer.seconds / lap.seconds:.2f}",
                f"{lap.peak_bytes / 1e9:.2f}",
            ]
            for name, lap in laps.items()
        ],
    )
