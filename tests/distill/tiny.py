"""Short runs of tiny language models, and the reading of them."""

import json
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file

import rlkernel
from rlkernel_distill.tiny import CHATML, ROWS, SAMPLES, VOCABULARY, save_model, tokenizer

__all__ = ["CHATML", "ROWS", "SAMPLES", "VOCABULARY", "save_model", "tokenizer"]


def load_model(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder).eval()


def save_terse_model(folder, words, **settings):
    """A random model that answers with one token of letters, and then stops."""
    model = load_model(save_model(folder, words=words, **settings))
    embedding, head = model.get_input_embeddings().weight, model.get_output_embeddings().weight
    texts = [words.decode([token]) for token in range(VOCABULARY)]
    letters = torch.tensor([text.isascii() and text.strip().isalpha() for text in texts])
    with torch.no_grad():  # The first feature says that the last token was letters.
        embedding[:, 0] = 50 * letters
        head[~letters], head[:, 0] = 0, 0
        head[letters] *= 3
        head[words.eos_token_id, 0] = 2
    model.save_pretrained(folder)
    return str(folder)


def write_rows(rows, name="rows.jsonl"):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return name


def train(config, changes=(), out="run", **options):
    """Run ``config`` with some trainer options, and other dotted keys, changed."""
    overrides = {f"trainer.{key}": value for key, value in options.items()} | dict(changes)
    return rlkernel.run(config, overrides, out=out, quiet=True)


def metric(run, name):
    return run.metrics()[name].value.tolist()


def results(run):
    return {(each.system, each.measure): each for each in run.results()}


def events(run, name):
    lines = (Path(run.path) / "events.jsonl").read_text("utf-8").splitlines()
    return [event for event in map(json.loads, lines) if event["event"] == name]


def adapter(run):
    """All of a run's exported weights, as one vector."""
    return read_adapter(run.path)


def read_adapter(folder):
    weights = load_file(Path(folder) / "artifacts/adapter/adapter_model.safetensors")
    return torch.cat([weights[name].flatten() for name in sorted(weights)])
