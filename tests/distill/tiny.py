"""Real but tiny language models, and short runs of them."""

import json
from pathlib import Path

import tokenizers
import torch
import transformers
from safetensors.torch import load_file

import rlkernel
import rlkernel_distill

SAMPLES = Path(rlkernel_distill.__file__).parent / "samples"
VOCABULARY = 400
CHATML = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
SIZES = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 512,
    "initializer_range": 0.15,
}
ROWS = [
    {
        "prompt": f"What comes after {number}?",
        "completion": f"It is {number + 1}." + " Yes." * extra,
    }
    for number, extra in zip(range(10, 34), [0, 3, 1, 7] * 6, strict=True)
]


def tokenizer(template=CHATML, sample="chat"):
    """Byte-level BPE whose padding token is its end-of-text token."""
    model = tokenizers.ByteLevelBPETokenizer()
    text = (SAMPLES / f"{sample}.jsonl").read_text("utf-8").splitlines()
    special = ["<|end|>", "<|start|>"]
    model.train_from_iterator(text, VOCABULARY, special_tokens=special, show_progress=False)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(model.to_str()),
        eos_token="<|end|>",
        pad_token="<|end|>",
        chat_template=template,
    )


def save_model(folder, kind="llama", *, seed=0, words=None, **settings):
    torch.manual_seed(seed)
    ids = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 0, "pad_token_id": 0}
    config = transformers.AutoConfig.for_model(kind, **SIZES | ids | settings)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    (words or tokenizer()).save_pretrained(folder)
    return str(folder)


def load_model(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder).eval()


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
    weights = load_file(Path(run.path) / "artifacts/adapter/adapter_model.safetensors")
    return torch.cat([weights[name].flatten() for name in sorted(weights)])
