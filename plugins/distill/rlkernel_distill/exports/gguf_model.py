"""Writing a Llama or Qwen model as GGUF, the format of llama.cpp and Ollama."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch

import rlkernel
from rlkernel_distill.exports import gguf_vocabulary, modelfile
from rlkernel_distill.models.sources import ModelSource
from rlkernel_distill.models.student import Student

_Type = gguf.GGMLQuantizationType
_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}
_SCALINGS = {
    "default": set(),
    "linear": {"factor"},
    "yarn": {"factor", "original_max_position_embeddings"},
    "llama3": {"factor", "original_max_position_embeddings", "low_freq_factor", "high_freq_factor"},
}
"""The kinds of rotary embedding that can be written, and the settings of each."""
_ENDS = ("token_embd.weight", "output.weight")


def require_supported(source: ModelSource) -> None:
    """Refuse a model that would be written wrongly, before its weights are loaded."""
    if problem := unsupported(source):
        raise rlkernel.InputError(
            f"{source.name} has {problem}, which this command does not write as GGUF. Export it "
            "with --out FOLDER, and then run llama.cpp's converter: "
            "python convert_hf_to_gguf.py FOLDER --outtype q8_0"
        )


def unsupported(source: ModelSource) -> str | None:
    """What keeps a model from being written, if anything does."""
    config = source.config
    if config.model_type not in _ARCHITECTURES:
        return f"the architecture {config.model_type}"
    if config.hidden_act != "silu":
        return f"the activation {config.hidden_act}"
    if "sliding_attention" in (getattr(config, "layer_types", None) or ()):
        return "a sliding window"
    if config.model_type == "qwen3" and config.attention_bias:
        return "biases in its attention"
    rope = config.rope_parameters
    settings = rope.keys() - {"rope_type", "type", "rope_theta"}
    if settings != _SCALINGS.get(rope["rope_type"]):
        return f"a rotary embedding of type {rope['rope_type']}, with {', '.join(sorted(settings))}"
    return gguf_vocabulary.unsupported(source.tokenizer)


def write_gguf(student: Student, file: Path, instructions: Path, quantize: str) -> None:
    """Merge any adapter into ``student`` for good, and write it with its Modelfile."""
    model, wanted = student.merge(), getattr(_Type, quantize.upper())
    architecture = gguf.MODEL_ARCH_NAMES[_ARCHITECTURES[model.config.model_type]]
    writer = gguf.GGUFWriter(file, architecture)
    writer.add_name(file.stem)
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{wanted.name}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _write_config(writer, model)
    gguf_vocabulary.write_vocabulary(writer, student)
    for key, tensor in rlkernel.track(list(_tensors(model)), "Quantising"):
        kind = _storage(key, tensor, wanted)
        writer.add_tensor(key, gguf.quantize(tensor.numpy(force=True), kind), raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    except OSError:
        # NumPy says only how many bytes it wrote. Python's own write fails with the cause.
        with file.open("ab") as partial:
            partial.write(bytes(1 << 20))
        raise
    finally:
        writer.close()
    opening = gguf_vocabulary.opening_space(student.encoder)
    modelfile.write(student, instructions, f"./{file.name}", opening)


def _write_config(writer: gguf.GGUFWriter, model: Any) -> None:
    config, head_width = model.config, model.model.layers[0].self_attn.head_dim
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(head_width)
    writer.add_value_length(head_width)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    rope = config.rope_parameters
    writer.add_rope_dimension_count(head_width)
    writer.add_rope_freq_base(rope["rope_theta"])
    if rope["rope_type"] in ("linear", "yarn"):
        writer.add_rope_scaling_type(gguf.RopeScalingType(rope["rope_type"]))
        writer.add_rope_scaling_factor(rope["factor"])
    if rope["rope_type"] == "yarn":
        writer.add_rope_scaling_orig_ctx_len(rope["original_max_position_embeddings"])


def _tensors(model: Any) -> Iterator[tuple[str, torch.Tensor]]:
    """By GGUF's names. A tied output layer is left out, and llama.cpp then ties it again."""
    config, frequencies = model.config, model.model.rotary_emb.inv_freq.cpu()
    names = gguf.get_tensor_name_map(_ARCHITECTURES[config.model_type], config.num_hidden_layers)
    for name, tensor in model.named_parameters():
        if config.model_type == "llama" and name.split(".")[-2] in ("q_proj", "k_proj"):
            # transformers rotates channel i of a head with i + half, and llama.cpp with the next.
            tensor = tensor.unflatten(0, (-1, 2, len(frequencies))).transpose(1, 2).flatten(0, 2)
        yield str(names.get_name(name, try_suffixes=(".weight", ".bias"))), tensor
    if config.rope_parameters["rope_type"] == "llama3":
        exponents = torch.arange(len(frequencies)) / len(frequencies)
        yield "rope_freqs.weight", config.rope_parameters["rope_theta"] ** -exponents / frequencies


def _storage(name: str, tensor: torch.Tensor, wanted: _Type) -> _Type:
    if tensor.ndim == 1:
        return _Type.F32
    block, _ = gguf.GGML_QUANT_SIZES[wanted]
    if tensor.shape[1] % block:
        return _Type.F16
    # The logits would lose most from four bits.
    return _Type.Q8_0 if wanted == _Type.Q4_0 and name in _ENDS else wanted
