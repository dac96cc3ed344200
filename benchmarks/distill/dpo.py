"""DPO against TRL's DPOTrainer on ethics.jsonl: the same loss and gradient, and the speed."""

import tempfile
from functools import partial
from pathlib import Path

import contest
import peft
import safetensors.torch
import torch
import transformers

import rlkernel

PAIRS_AN_UPDATE = 4


def peer(rows, batch, **settings):
    from trl import DPOConfig, DPOTrainer

    # Given messages, TRL would also train on the line break after each end token.
    words = transformers.AutoTokenizer.from_pretrained(contest.STUDENT)
    render = partial(words.apply_chat_template, tokenize=False, add_generation_prompt=True)
    rows = [row | {"prompt": render([{"role": "user", "content": row["prompt"]}])} for row in rows]
    sizes = {"per_device_train_batch_size": batch}
    sizes["gradient_accumulation_steps"] = PAIRS_AN_UPDATE // batch
    return contest.trl(DPOTrainer, DPOConfig, rows, **sizes, **settings)


def compare(rows):
    """Two steps of SGD in float32, from one adapter. The second has a loss that is not log 2."""

    class Keep(transformers.TrainerCallback):
        def on_train_begin(self, *_, model, optimizer, **__):
            model.save_pretrained(folder / "start")
            for group in optimizer.param_groups:
                group["momentum"] = 0.9  # As ours has.

        def on_train_end(self, *_, model, **__):
            theirs.update(peft.get_peft_model_state_dict(model))

        def on_log(self, *_, logs, **__):
            losses.extend([logs["loss"]] if "loss" in logs else [])

    theirs, losses, rate = {}, [], 0.01
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        plain = {"lr_scheduler_type": "constant", "max_grad_norm": 0, "num_train_epochs": 2}
        plain |= {"logging_strategy": "steps", "logging_steps": 1, "dtype": torch.float32}
        peer(rows, PAIRS_AN_UPDATE, callbacks=[Keep()], optim="sgd", learning_rate=rate, **plain)
        options = {"optimizer": "sgd", "learning_rate": rate, "schedule": "constant", "epochs": 2}
        options |= {"warmup_updates": 0, "max_grad_norm": 0, "student_dtype": "float32"}
        options |= {"validation_share": 0, "test_share": 0, "initial_weights": folder / "start"}
        options["data"] = contest.write_rows(rows, folder / "rows.jsonl")
        overrides = {f"trainer.{key}": value for key, value in options.items()} | {"device": "cpu"}
        run = rlkernel.run("distill/preferences", overrides, out=folder / "run", quiet=True)
        start, ours = (
            safetensors.torch.load_file(folder / each / "adapter_model.safetensors")
            for each in ("start", "run/artifacts/adapter")
        )
        print(f"Losses: {run.metrics()['losses/dpo'].value.tolist()}; TRL's: {losses}")
    error, step = (
        torch.cat([(theirs[name] - other[name]).flatten() for name in start]).norm()
        for other in (ours, start)
    )
    print(f"The weights differ by {error / step:.1e} of the distance that they moved.")


def main():
    parser = contest.parser(__doc__)
    parser.add_argument("--rows", type=int, default=32)
    parser.add_argument("--trl-batches", type=int, nargs="+", default=[1, 2, 4])
    arguments = parser.parse_args()
    rows = contest.read_rows(arguments.data / "ethics.jsonl", "train")[: arguments.rows]
    rows = [{key: row[key] for key in ("prompt", "chosen", "rejected")} for row in rows]
    contenders = {f"TRL, batch {n}": partial(peer, rows, n) for n in arguments.trl_batches}
    contenders["rlkernel"] = partial(contest.ours, rows, {}, "distill/preferences")
    contest.report(contest.compete(contenders))
    torch.set_num_threads(1)
    compare(rows[:PAIRS_AN_UPDATE])


if __name__ == "__main__":
    main()
