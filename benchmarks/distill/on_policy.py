"""Sampled and graded tokens a CPU-second, against TRL's DistillationTrainer."""

from functools import partial

import contest

PROMPTS_AN_UPDATE = 8
MAX_NEW_TOKENS = 64


def distillation(rows, batch):
    from trl import DistillationConfig, DistillationTrainer

    return contest.trl(
        DistillationTrainer,
        DistillationConfig,
        rows,
        extras=contest.with_teacher,
        temperature=1.0,
        beta=1.0,
        max_completion_length=MAX_NEW_TOKENS,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=PROMPTS_AN_UPDATE // batch,
    )


def main():
    parser = contest.parser(__doc__)
    parser.add_argument("--rows", type=int, default=16)
    parser.add_argument("--trl-batches", type=int, nargs="+", default=[1, 8])
    arguments = parser.parse_args()
    rows = contest.read_rows(arguments.data / "chat.jsonl", "train")[: arguments.rows]
    rows = [{"prompt": row["messages"][:1]} for row in rows]
    contenders = {
        f"TRL, batch {n} × {PROMPTS_AN_UPDATE // n}": partial(distillation, rows, n)
        for n in arguments.trl_batches
    }
    overrides = {
        "losses": {"reverse_kl": {}},
        "trainer.on_policy": 1,
        "trainer.max_new_tokens": MAX_NEW_TOKENS,
        "trainer.batch_size": PROMPTS_AN_UPDATE,
        "trainer.cache.enabled": False,
    }
    contenders["rlkernel"] = partial(contest.ours, rows, overrides)
    contest.report(contest.compete(contenders))


if __name__ == "__main__":
    main()
