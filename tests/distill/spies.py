"""A user's own losses and modules."""

import gc
import json
from pathlib import Path

import attrs
import torch
import transformers

import rlkernel
from rlkernel_distill import Case, Module, ModuleBatch, Score, TokenBatch


@attrs.define
class Notes:
    """Write down what is trained on, and how many models are in memory meanwhile."""

    count_models: bool = False

    @rlkernel.hookimpl
    def compute_loss(self, run, batch: TokenBatch):
        if torch.is_grad_enabled():
            note = {
                "step": run.step,
                "sampled": batch.sampled,
                "labels": batch.labels.tolist(),
                "examples": [example.tokens for example in batch.examples],
            }
            if self.count_models:
                kinds = map(type, gc.get_objects())
                note["models"] = sum(kind is transformers.LlamaForCausalLM for kind in kinds)
            with Path("notes.jsonl").open("a") as file:
                print(json.dumps(note), file=file)
        return batch.cross_entropy().mean()


def notes():
    return [json.loads(line) for line in Path("notes.jsonl").read_text().splitlines()]


@attrs.define
class LogitError:
    @rlkernel.hookimpl
    def compute_loss(self, run, batch: TokenBatch):
        run.record("teacher_peak", batch.teacher_logits.softmax(1).amax(1).mean())
        return (batch.student_logits - batch.teacher_logits).square().mean()


@attrs.define(kw_only=True)
class Sign(Module):
    """Say yes to the rows that are marked."""

    def read(self, record):
        return record.text("word"), record.flag("marked")

    def prepare(self, row, encoder):
        word, marked = row
        return Case(tuple(encoder.exchange(word, reply) for reply in ("no", "yes")), int(marked))

    @rlkernel.hookimpl
    def compute_loss(self, batch: ModuleBatch):
        pairs = zip(batch.cases, batch.likelihoods(), strict=True)
        batch.record("cases", len(batch.cases))
        return -torch.stack([found[case.label].sum() for case, found in pairs]).mean()

    def score(self, cases, student):
        right = student.likelihoods(case.examples[case.label] for case in cases)
        return {"score": Score.of_mean([float(each.sum()) for each in right])}


def use(name, **options):
    return {"use": f"{__file__}:{name}", **options}


def counting(function, calls):
    return lambda *arguments, **options: calls.append(1) or function(*arguments, **options)


def vowels(run, batch):
    """The share of a completion's characters that are vowels. It writes down what it scores."""
    scores = [sum(map(text.count, "aeiou")) / (1 + len(text)) for text in batch.completions]
    note = {"step": run.step, "prompts": batch.prompts, "ids": batch.completion_ids}
    with Path("notes.jsonl").open("a") as file:
        print(json.dumps(note | {"scores": scores}), file=file)
    return scores
