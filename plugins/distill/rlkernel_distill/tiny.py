"""Real language models of a few thousand weights, and the tiny job that distils them."""

import itertools
import json
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

from rlkernel_distill.modules.module import SAMPLES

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
    {"prompt": f"What comes after {n}?", "completion": f"It is {n + 1}." + " Yes." * extra}
    for n, extra in zip(range(10, 34), [0, 3, 1, 7] * 6, strict=True)
]


def distill(folder: Path) -> dict[str, Any]:
    """A random teacher distilled into a random student, for losses on a TokenBatch and modules."""
    trainer = _without_teacher(folder, ROWS) | {
        "teacher": save_model(folder / "teacher", seed=1, hidden_size=48),
        "teacher_dtype": "float32",
        "cache": {"folder": str(folder / "cache")},
    }
    return {"trainer": trainer, "losses": {"forward_kl": {}}}


def reward(folder: Path) -> dict[str, Any]:
    """GRPO on a random student, for rewards on a TextBatch."""
    trainer = _without_teacher(folder, ROWS)
    trainer |= {"algorithm": "grpo", "max_new_tokens": 6, "batch_size": 2, "group_size": 4}
    return {"trainer": trainer, "rewards": {"task": {"use": "similarity"}}}


def tools(folder: Path) -> dict[str, Any]:
    """Expert iteration on a random student, for rewards on episodes."""
    job: dict[str, Any] = {"rooms": {"hall": {"light": False}}, "people": {}}
    goals = itertools.cycle([{}, {"hall": {"light": True}}])
    trainer = _without_teacher(folder, [row | job | {"goal": next(goals)} for row in ROWS]) | {
        "student": save_model(folder / "student", max_position_embeddings=1024),
        "algorithm": "expert_iteration",
        "examples": str(folder / "rows.jsonl"),
        "optimizer": "muon",
        "max_new_tokens": 12,
    }
    trainer |= {"sft_updates": 1, "batch_size": 2, "tries": 2, "steps_per_batch": 2}
    return {"env": {"use": "tools"}, "trainer": trainer, "rewards": {"task": {"use": "similarity"}}}


def preferences(folder: Path) -> dict[str, Any]:
    """DPO on a random student."""
    rows = [
        {"prompt": r["prompt"], "chosen": r["completion"], "rejected": "No idea."} for r in ROWS
    ]
    return {"trainer": _without_teacher(folder, rows) | {"algorithm": "dpo"}}


def _without_teacher(folder: Path, rows: list[dict[str, Any]]) -> dict[str, Any]:
    file = folder / "rows.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return {
        "use": "distill",
        "student": save_model(folder / "student"),
        "student_dtype": "float32",
        "data": str(file),
        "learning_rate": 0.003,
        "lora": {"rank": 4, "alpha": 8},
    }


def tokenizer(template: str | None = CHATML, sample: str = "chat") -> Any:
    """Byte-level BPE whose padding token is its end-of-text token."""
    model = tokenizers.ByteLevelBPETokenizer()
    text = (SAMPLES / f"{sample}.jsonl").read_text("utf-8").splitlines()
    special = ["<|end|>", "<|start|>"]
    model.train_from_iterator(text, VOCABULARY, special_tokens=special, show_progress=False)
    wrap: Any = transformers.PreTrainedTokenizerFast
    return wrap(
        tokenizer_object=tokenizers.Tokenizer.from_str(model.to_str()),
        eos_token="<|end|>",
        pad_token="<|end|>",
        chat_template=template,
    )


def save_model(
    folder: Path, kind: str = "llama", *, seed: int = 0, words: Any = None, **settings: Any
) -> str:
    ids = {"vocab_size": VOCABULARY, "bos_token_id": 1, "eos_token_id": 0, "pad_token_id": 0}
    config = transformers.AutoConfig.for_model(kind, **SIZES | ids | settings)
    loader: Any = transformers.AutoModelForCausalLM
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        loader.from_config(config).save_pretrained(folder)
    (words or tokenizer()).save_pretrained(folder)
    return str(folder)
