"""Supervised tokens a CPU-second, and peak memory, against TRL's GKDTrainer.

TRL trains only on a row's last turn and we on all of them, so only single-turn rows are used.
"""

import tempfile
from functools import partial

import contest

ROWS_AN_UPDATE = 4


def gkd(rows, batch, rows_an_update=ROWS_AN_UPDATE, teacher=contest.TEACHER, **settings):
    from trl.experimental.gkd import GKDConfig, GKDTrainer

    return contest.trl(
        GKDTrainer,
        GKDConfig,
        rows,
        extras=partial(contest.with_teacher, teacher=teacher),
        temperature=1.0,
        lmbda=0.0,
        beta=0.0,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=rows_an_update // batch,
        **settings,
    )


def is_single_turn(row):
    return [message["role"] for message in row["messages"]].count("assistant") == 1


def main():
    parser = contest.parser(__doc__)
    parser.add_argument("--rows", type=int, default=24)
    parser.add_argument("--trl-batches", type=int, nargs="+", default=[1, 2, 4])
    arguments = parser.parse_args()
    rows = contest.read_rows(arguments.data / "chat.jsonl", "train")
    rows = [{"messages": row["messages"]} for row in rows if is_single_turn(row)][: arguments.rows]
    contenders = {
        f"TRL, batch {batch} × {ROWS_AN_UPDATE // batch}": partial(gkd, rows, batch)
        for batch in arguments.trl_batches
    }
    with tempfile.TemporaryDirectory() as cache:
        live = {"trainer.cache.enabled": False}
        int8 = live | {"trainer.teacher_quantization": "int8"}
        contenders["live teacher"] = partial(contest.ours, rows, live)
        contenders["live int8 teacher"] = partial(contest.ours, rows, int8)
        contenders["filled cache"] = partial(contest.ours, rows, {"trainer.cache.folder": cache})
        laps = contest.compete(contenders)
    # TRL also trains on the line break after each end token.
    tokens = {name: lap.tokens for name, lap in laps.items()}
    if max(tokens.values()) - min(tokens.values()) > len(rows):
        raise SystemExit(f"The contenders did not train on the same tokens: {tokens}")
    contest.report(laps)


if __name__ == "__main__":
    main()
