"""A tokenizer, in the terms of a GGUF file."""

import json
from typing import Any

import gguf

from rlkernel_distill.data.encoding import Encoder, as_conversation
from rlkernel_distill.data.templates import adds_bos
from rlkernel_distill.exports import chat_template
from rlkernel_distill.models.student import Student

_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|DIGITS|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# A file cannot say how text is split into words. It names one of the ways that llama.cpp knows.
_PRE_TOKENIZERS = {
    ("ByteLevel",): "gpt-2",
    ("Digits", "ByteLevel"): "smollm",
    (_WORDS.replace("DIGITS", r"\p{N}"),): "qwen2",
    (_WORDS.replace("DIGITS", r"\p{N}{1,3}"),): "llama-bpe",
}


def unsupported(tokenizer: Any) -> str | None:
    """What keeps a tokenizer from being written, if anything does."""
    spec = _spec(tokenizer)
    if spec["model"]["type"] == "BPE" and (_is_sentencepiece(spec) or _pre_tokenizer(spec)):
        return None
    return "a tokenizer unlike those of Llama, Qwen, SmolLM and GPT-2"


def write_vocabulary(writer: gguf.GGUFWriter, student: Student) -> None:
    tokenizer, spec = student.encoder.tokenizer, _spec(student.encoder.tokenizer)
    tokens, kinds = _tokens(spec, student.model.config.vocab_size)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    merges = spec["model"]["merges"]
    if _is_sentencepiece(spec):
        writer.add_tokenizer_model("llama")
        # SentencePiece joins the pair that makes the best-scored token, and BPE the earliest.
        ranks = {first + second: rank for rank, (first, second) in reversed([*enumerate(merges)])}
        writer.add_token_scores([-float(ranks.get(token, len(merges))) for token in tokens])
        writer.add_add_space_prefix(_spaces_every_part(tokenizer))
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(str(_pre_tokenizer(spec)))
        writer.add_token_merges([" ".join(pair) for pair in merges])
    _write_special_tokens(writer, student)
    template = chat_template.served(student.encoder, opening_space(student.encoder))
    writer.add_chat_template(chat_template.as_listed(template))


def opening_space(encoder: Encoder) -> str:
    """The space that the tokenizer puts before a prompt's first word, where llama.cpp would not.

    llama.cpp adds one at the start and after every special token, or else nowhere.
    """
    tokenizer, prompt = encoder.tokenizer, _prompt(encoder)
    if not _is_sentencepiece(_spec(tokenizer)) or _spaces_every_part(tokenizer):
        return ""
    return " " * (tokenizer.tokenize(prompt)[0][0] == "▁" and prompt[0] != " ")


def survives_import(tokenizer: Any) -> bool:
    """Whether Ollama splits text as this tokenizer does, if it is given a folder."""
    return _pre_tokenizer(_spec(tokenizer)) in ("llama-bpe", "qwen2")


def _spaces_every_part(tokenizer: Any) -> bool:
    return bool(tokenizer.tokenize(f"{tokenizer.eos_token}a")[1][0] == "▁")


def _write_special_tokens(writer: gguf.GGUFWriter, student: Student) -> None:
    tokenizer = student.encoder.tokenizer
    for role in ("bos", "eos", "unk", "pad"):
        if (token := getattr(tokenizer, f"{role}_token_id")) is not None:
            getattr(writer, f"add_{role}_token_id")(token)
    writer.add_add_bos_token(
        adds_bos(tokenizer) and _prompt(student.encoder).startswith(tokenizer.bos_token)
    )
    writer.add_add_eos_token(False)
    # llama.cpp has places for two more stop tokens. Ollama reads the list.
    others = dict.fromkeys([*student.encoder.stops, *student.stops])
    del others[tokenizer.eos_token_id]
    for add, stop in zip([writer.add_eot_token_id, writer.add_eom_token_id], others, strict=False):
        add(stop)
    writer.add_array("tokenizer.ggml.eos_token_ids", student.stops)


def _prompt(encoder: Encoder) -> str:
    return encoder.prompt_text(as_conversation("?"))


def _tokens(spec: dict[str, Any], size: int) -> tuple[list[str], list[int]]:
    """A token for each row of the embeddings, which may be padded, and its kind."""
    kind = gguf.TokenType
    found = {number: (f"[PAD{number}]", kind.UNUSED) for number in range(size)}
    for text, number in spec["model"]["vocab"].items():
        is_byte = _is_sentencepiece(spec) and len(text) == 6 and text.startswith("<0x")
        found[number] = text, kind.BYTE if is_byte else kind.NORMAL
    for added in spec["added_tokens"]:
        found[added["id"]] = (
            added["content"],
            kind.CONTROL if added["special"] else kind.USER_DEFINED,
        )
    return [found[n][0] for n in range(size)], [found[n][1] for n in range(size)]


def _spec(tokenizer: Any) -> dict[str, Any]:
    """The content of ``tokenizer.json``, as transformers has loaded it."""
    backend = getattr(tokenizer, "backend_tokenizer", None)
    return dict(json.loads(backend.to_str())) if backend else {"model": {"type": None}}


def _is_sentencepiece(spec: dict[str, Any]) -> bool:
    return bool(spec["model"]["byte_fallback"])


def _pre_tokenizer(spec: dict[str, Any]) -> str | None:
    whole = spec["pre_tokenizer"] or {"pretokenizers": []}
    steps = whole.get("pretokenizers", [whole])
    if not any(step["type"] == "ByteLevel" and not step["add_prefix_space"] for step in steps):
        return None
    splitting = (step for step in steps if step.get("use_regex", True))
    return _PRE_TOKENIZERS.get(
        tuple(step.get("pattern", {}).get("Regex", step["type"]) for step in splitting)
    )
