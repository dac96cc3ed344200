"""CPU time against TRL: SFT on tool rows, and a GRPO update on episodes of several turns.

Both sides start from the "SFT alone" model of a run of distill/tools, and read the same tokens.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import contest
import transformers
from grpo_speed import GROUP, PROMPTS, as_messages, checksum

import rlkernel
from rlkernel_distill import Encoder, Record
from rlkernel_distill.data import conversations
from rlkernel_distill.episodes.environment import Environment
from rlkernel_distill.episodes.house import House
from rlkernel_distill.exports import folder
from rlkernel_distill.modules.module import SAMPLES

ROWS, ROWS_AN_UPDATE = 32, 16
TURNS, TOKENS_A_TURN = 4, 48


def read(name):
    return list(map(json.loads, (SAMPLES / name).read_bytes().splitlines()))


def save_fine_tuned(run, target):
    with rlkernel.load(run) as trainer:
        student = trainer.pair.student_to_merge()
        with student.fine_tuned():
            folder.save_model(student, target)


def trl_sft(model, rows, batch):
    from trl import SFTConfig, SFTTrainer

    encoder = Encoder(transformers.AutoTokenizer.from_pretrained(model), 1024)
    examples = [
        each for row in rows for each in encoder.examples(conversations.read(Record("", row)))
    ]
    masked = [
        {
            "input_ids": each.tokens,
            "completion_mask": [int(n in each.supervised) for n in range(len(each.tokens))],
        }
        for each in examples
    ]
    sizes = {"per_device_train_batch_size": batch}
    sizes["gradient_accumulation_steps"] = ROWS_AN_UPDATE // batch
    return contest.trl(
        SFTTrainer, SFTConfig, masked, student=model, completion_only_loss=True, **sizes
    )


def trl_grpo(model, rows, batch):
    from trl import GRPOConfig, GRPOTrainer
    from trl.chat_template_utils import qwen3_template

    words = transformers.AutoTokenizer.from_pretrained(model)
    words.response_template = qwen3_template  # Its calls are written as ours are.
    # A table would give each row's mappings the keys of all the others.
    rows = [{"prompt": as_messages(row)["prompt"], "job": json.dumps(row)} for row in rows]

    class TrlHouse(House):
        def reset(self, job, **row):
            super().reset(**json.loads(job))

    extras = {"reward_funcs": checksum, "environment_factory": TrlHouse, "processing_class": words}
    return contest.trl(
        GRPOTrainer,
        GRPOConfig,
        rows,
        student=model,
        extras=lambda _: extras,
        num_generations=GROUP,
        max_tool_calling_iterations=TURNS - 1,
        max_completion_length=TURNS * TOKENS_A_TURN,
        per_device_train_batch_size=batch,
        gradient_accumulation_steps=PROMPTS * GROUP // batch,
    )


def sft(model, batches):
    tools = Environment.of(House(), []).schemas
    rows = [row | {"tools": tools} for row in read("house-examples.jsonl")[:ROWS]]
    options = {"trainer.student": model, "trainer.teacher": None, "evaluate": False}
    options["trainer.batch_size"] = ROWS_AN_UPDATE
    peers = {f"TRL, batch {n}": partial(trl_sft, model, rows, n) for n in batches}
    return peers | {"rlkernel": partial(contest.ours, rows, options)}


def grpo(model, batches):
    rows = [row for row in read("house.jsonl") if row["split"] == "train"][: 2 * PROMPTS : 2]
    options = {
        "evaluate": False,
        "env.max_turns": TURNS,
        "trainer.student": model,
        "trainer.algorithm": "grpo",
        "trainer.batch_size": PROMPTS,
        "trainer.group_size": GROUP,
        "trainer.max_new_tokens": TOKENS_A_TURN,
        "rewards.task.use": f"{checksum.__code__.co_filename}:checksum",
    }
    peers = {f"TRL, batch {n}": partial(trl_grpo, model, rows, n) for n in batches}
    return peers | {"rlkernel": partial(contest.ours, rows, options, "distill/tools")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["sft", "grpo"])
    parser.add_argument("run", type=Path, help="a run of distill/tools with no options")
    parser.add_argument("--trl-batches", type=int, nargs="+", default=[1, 4])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as model:
        save_fine_tuned(arguments.run, Path(model))
        contenders = {"sft": sft, "grpo": grpo}[arguments.work](model, arguments.trl_batches)
        contest.report(contest.compete(contenders))


if __name__ == "__main__":
    main()
