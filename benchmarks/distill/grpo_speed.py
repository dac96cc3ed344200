"""CPU time an update, and peak memory, against TRL's GRPOTrainer.

Each makes its first few updates from the untrained model, on 4 prompts × 8 samples. That is our
slowest part of a run: later, samples agree and share their work.
"""

import argparse
from functools import partial

import contest
import tasks
import torch

PROMPTS, GROUP = 4, 8


def stories():
    """Prompts whose answers run to the limit."""
    topics = [row["topic"] for row in tasks.instructions()[0]]
    return [{"prompt": f"Write a long story about {each}."} for each in dict.fromkeys(topics)]


def checksum(completion_ids, completions, **kwargs):
    """A reward under which no group ties, so that none is skipped."""
    return [sum(ids) % 1000 / 1000 for ids in completion_ids]


def as_messages(row):
    system = [{"role": "system", "content": row["system"]}] if "system" in row else []
    return row | {"prompt": [*system, {"role": "user", "content": row["prompt"]}]}


def peer(rows, reward, tokens, batch, dtype=None, prompts=PROMPTS, **settings):
    from trl import GRPOConfig, GRPOTrainer

    return contest.trl(
        GRPOTrainer,
        GRPOConfig,
        list(map(as_messages, rows)),
        dtype=dtype,
        extras=lambda _: {"reward_funcs": reward},
        num_generations=GROUP,
        max_completion_length=tokens,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=prompts * GROUP // batch,
        **settings,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=16, help="the longest answer")
    parser.add_argument("--updates", type=int, default=3)
    parser.add_argument("--trl-batches", type=int, nargs="+", default=[4, 8, 32])
    parser.add_argument("--trl-float32", action="store_true", help="try that precision too")
    arguments = parser.parse_args()
    rows = stories() if arguments.tokens > 40 else tasks.orders()[0]
    rows = [row | {"split": "train"} for row in rows[: PROMPTS * arguments.updates]]
    contenders = {
        f"TRL, batch {batch}{', float32' * bool(dtype)}": partial(
            peer, rows, checksum, arguments.tokens, batch, dtype
        )
        for batch in arguments.trl_batches
        for dtype in [None, torch.float32][: 1 + arguments.trl_float32]
    }
    overrides = {
        "stop.updates": arguments.updates,
        "trainer.batch_size": PROMPTS,
        "trainer.group_size": GROUP,
        "trainer.sampling_temperature": 1.0,
        "trainer.max_new_tokens": arguments.tokens,
        "rewards.task.use": f"{__file__}:checksum",
    }
    contenders["rlkernel"] = partial(contest.ours, rows, overrides, "distill/reward")
    contest.report(contest.compete(contenders))


if __name__ == "__main__":
    main()
