"""CPU time until a share of the recipe's validation answers are right, against TRL's GRPOTrainer.

Both have the recipe's rows, reward and hyperparameters. Only updates are timed.
"""

import argparse
import tempfile
import time
import types
from pathlib import Path
from unittest import mock

import attrs
import contest
import grpo_speed
import tasks
import torch
import transformers
import yaml

import rlkernel
from rlkernel_distill.config import LEAST_BATCH_SIZE
from rlkernel_distill.rewards.references import matches
from rlkernel_distill.rewards.similarity import similarity
from rlkernel_distill.trainer import DistillTrainer

EVERY = 4


@attrs.define
class Race:
    """Judges a model every few updates, in the same way for both and with the clock stopped."""

    tokens: int
    goal: float
    seconds: float = 0.0
    right: float = 0.0
    _began: float = 0.0

    def __str__(self):
        return f"{self.right:.0%} right after {self.seconds:.0f} CPU-seconds"

    def start(self):
        self._began = time.process_time()

    def is_won(self, model, update):
        self.seconds += time.process_time() - self._began
        if update % EVERY == 0:
            self.right = self._accuracy(model)
            print(f"Update {update}: {self}", flush=True)
        return self.right >= self.goal

    def _accuracy(self, model):
        rows = [row for row in tasks.orders()[0] if row["split"] == "validation"]
        words = transformers.AutoTokenizer.from_pretrained(contest.STUDENT, padding_side="left")
        chats = [grpo_speed.as_messages(row)["prompt"] for row in rows]
        inputs = words.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        with torch.autocast("cpu", enabled=model.dtype == torch.bfloat16):
            made = model.generate(**inputs, max_new_tokens=self.tokens, do_sample=False)
        texts = words.batch_decode(made[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        return sum(map(matches, texts, (row["answer"] for row in rows))) / len(rows)


def ours(race, seed):
    def update(trainer):
        race.start()
        tokens = untimed(trainer)
        if race.is_won(trainer.pair.student.model, trainer.run.step):
            trainer.run.request("stop")
        return tokens

    untimed = DistillTrainer.update
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(DistillTrainer, "update", update),
    ):
        overrides = {"device": "cpu", "seed": seed}
        rlkernel.run("distill/reward", overrides, out=Path(folder, "run"), quiet=True)


def trl(race, seed, recipe, batch):
    class Judge(transformers.TrainerCallback):
        def on_step_begin(self, *_, **__):
            race.start()

        def on_step_end(self, _, state, control, *, model, **__):
            control.should_training_stop |= race.is_won(model, state.global_step)

    def reward(completions, answer, **_):
        texts = [message["content"] for (message,) in completions]
        return similarity(
            types.SimpleNamespace(completions=texts, answers=answer, columns=["answer"])
        )

    options = recipe["trainer"]
    grpo_speed.peer(
        [row for row in tasks.orders()[0] if row["split"] == "train"],
        reward,
        race.tokens,
        batch,
        prompts=options["batch_size"] or LEAST_BATCH_SIZE,
        callbacks=[Judge()],
        seed=seed,
        max_steps=recipe["stop"]["updates"],
        learning_rate=options["learning_rate"],
        temperature=options["sampling_temperature"],
        warmup_steps=options["warmup_updates"],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--goal", type=float, default=0.9)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trl-batch", type=int, default=8)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    recipe = yaml.safe_load(rlkernel.config("distill/reward"))
    first, second = (Race(recipe["trainer"]["max_new_tokens"], arguments.goal) for _ in range(2))
    ours(first, arguments.seed)
    trl(second, arguments.seed, recipe, arguments.trl_batch)
    print(f"rlkernel: {first}. TRL: {second}. The ratio is {first.seconds / second.seconds:.2f}.")


if __name__ == "__main__":
    main()
