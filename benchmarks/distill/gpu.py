"""Distillation and GRPO on one GPU, with our default sizes, against TRL at several batch sizes.

The models have random weights, so nothing is downloaded. Times are by the wall clock, so each
contender runs alone. `--device cpu --tiny` checks only that the script works.
"""

import argparse
import random
import tempfile
from functools import partial
from pathlib import Path

import contest
import grpo_speed
import speed
import torch

from rlkernel.torch import choose_device
from rlkernel_distill import tiny
from rlkernel_distill.building import default_batch_size

_NAMES = ("hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
_SHARED = {"vocab_size": 151_936, "tie_word_embeddings": True, "initializer_range": 0.02}
SIZES = {  # Those of Qwen2.5-0.5B and Qwen2.5-1.5B.
    "student": dict(zip(_NAMES, (896, 4864, 24, 14), strict=True), head_dim=64, **_SHARED),
    "teacher": dict(zip(_NAMES, (1536, 8960, 28, 12), strict=True), head_dim=128, **_SHARED),
}
NEW_TOKENS = 64


def make_rows(count):
    """Random words: questions of about 40 tokens, and answers of about 20 to 160."""
    words = sorted(
        set(filter(str.isalpha, (tiny.SAMPLES / "chat.jsonl").read_text("utf-8").split()))
    )
    rng = random.Random(0)

    def message(role, least, most):
        return {"role": role, "content": " ".join(rng.choices(words, k=rng.randint(least, most)))}

    return [
        {"messages": [message("user", 5, 15), message("assistant", 5, 40)]} for _ in range(count)
    ]


def distillation(rows, size, batches, models, device, cache):
    contenders = {
        f"TRL, batch {batch} × {size // batch}": partial(
            speed.gkd, rows, batch, size, device=device, **models
        )
        for batch in batches
        if size % batch == 0
    }
    ours = {"device": device} | {f"trainer.{role}": path for role, path in models.items()}
    return contenders | {
        "live teacher": partial(contest.ours, rows, ours | {"trainer.cache.enabled": False}),
        "filled cache": partial(contest.ours, rows, ours | {"trainer.cache.folder": cache}),
    }


def grpo(rows, size, batches, student, device):
    rows = [{"prompt": row["messages"][0]["content"]} for row in rows]
    peer = partial(grpo_speed.peer, rows, grpo_speed.checksum, NEW_TOKENS, prompts=size)
    contenders = {
        f"TRL, batch {batch}": partial(peer, batch, student=student, device=device)
        for batch in batches
        if size * grpo_speed.GROUP % batch == 0
    }
    ours = {
        "device": device,
        "stop": None,
        "trainer.student": student,
        "trainer.batch_size": size,
        "trainer.sampling_temperature": 1.0,
        "trainer.max_new_tokens": NEW_TOKENS,
        "rewards.task.use": f"{grpo_speed.__file__}:checksum",
    }
    return contenders | {"rlkernel": partial(contest.ours, rows, ours, "distill/reward")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--tiny", action="store_true", help="models of a few thousand weights")
    parser.add_argument("--rows", type=int, default=3200)
    parser.add_argument("--grpo-updates", type=int, default=4)
    parser.add_argument("--trl-batches", type=int, nargs="+", default=[4, 16, 64])
    arguments = parser.parse_args()
    device, batches = choose_device(arguments.device), arguments.trl_batches
    rows, size = make_rows(arguments.rows), default_batch_size(arguments.rows, device)
    with tempfile.TemporaryDirectory() as folder:
        models = {
            role: tiny.save_model(Path(folder, role), seed=seed, **{} if arguments.tiny else sizes)
            for seed, (role, sizes) in enumerate(SIZES.items())
        }
        prompts = rows[: size * arguments.grpo_updates]
        races = {
            "Distillation": distillation(
                rows, size, batches, models, device, Path(folder, "cache")
            ),
            "GRPO": grpo(prompts, size, batches, models["student"], device),
        }
        for title, contenders in races.items():
            laps = {}
            for name, contender in contenders.items():
                try:
                    laps |= contest.compete({name: contender})
                except torch.OutOfMemoryError:
                    print(f"{name} ran out of memory.")
            print(f"\n{title} on {device}, {size} rows to an update")
            contest.report(laps, "CPU-s" if device == "cpu" else "second")


if __name__ == "__main__":
    main()
