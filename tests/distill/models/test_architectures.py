"""Architectures unlike Llama's, each as a tiny model."""

import json
from pathlib import Path

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file

import rlkernel
import rlkernel_distill
from rlkernel_distill import Encoder, Example, LanguageModel
from rlkernel_distill.models.limits import BatchLimits, gpu_limits
from rlkernel_distill.tiny import SIZES
from tests.distill import tiny

TOKENS = torch.arange(2, 22)[None]
TEXT = SIZES | {"vocab_size": tiny.VOCABULARY, "eos_token_id": 0, "pad_token_id": 0}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
PER_LAYER_INPUTS = {
    "layer_types": ["sliding_attention", "full_attention"],
    "vocab_size_per_layer_input": tiny.VOCABULARY,
    "hidden_size_per_layer_input": 8,
}
GEMMA_4 = PER_LAYER_INPUTS | {"global_head_dim": 16}
MAMBA = {"mamba_d_ssm": 32, "mamba_n_heads": 4, "mamba_d_state": 8, "mamba_chunk_size": 8}
QWEN_3_5 = {
    "layer_types": ["linear_attention", "full_attention"],
    "head_dim": 32,
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
    "mtp_num_hidden_layers": 1,
}
TEXT_ONLY = {
    "gemma4_text": GEMMA_4,
    "gemma3n_text": PER_LAYER_INPUTS
    | {"intermediate_size": [48, 64], "num_kv_shared_layers": 0, "laurel_rank": 4},
    "falcon_h1": MAMBA,
    "mamba2": {"num_heads": 8, "n_groups": 1, "state_size": 8, "chunk_size": 8},
}
MULTIMODAL = {
    "gemma3": ({}, VISION | {"num_attention_heads": 2, "image_size": 32, "patch_size": 2}),
    "gemma4": (GEMMA_4, VISION | {"position_embedding_size": 16}),
    "qwen3_5": (QWEN_3_5, {"depth": 1, "hidden_size": 16, "num_heads": 2, "out_hidden_size": 32}),
}
PROCESSOR = {"image_processor_type": "SiglipImageProcessor", "size": {"height": 32, "width": 32}}


def save_student(kind, words):
    if kind in TEXT_ONLY:
        return tiny.save_model("student", kind, words=words, **TEXT_ONLY[kind])
    text, vision = MULTIMODAL[kind]
    config = transformers.AutoConfig.for_model(kind, text_config=TEXT | text, vision_config=vision)
    torch.manual_seed(0)
    transformers.AutoModelForImageTextToText.from_config(config).save_pretrained("student")
    words.save_pretrained("student")
    Path("student/preprocessor_config.json").write_text(json.dumps(PROCESSOR))
    return "student"


@torch.no_grad()
def trained_logits(run):
    with rlkernel.load(run) as trainer:
        return trainer.pair.student.model(TOKENS).logits


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*TEXT_ONLY, *MULTIMODAL])
def test_its_text_layers_learn_and_its_adapter_and_folder_are_the_trained_model(
    config, words, kind
):
    student = save_student(kind, words)
    teacher = tiny.save_model("teacher", words=transformers.AutoTokenizer.from_pretrained(student))
    run = tiny.train(config, {"stop.updates": 6}, student=student, teacher=teacher)
    assert tiny.results(run)["change", "kl"].value < 0
    adapter = load_file("run/artifacts/adapter/adapter_model.safetensors")
    assert not [name for name in adapter if "vision" in name or "visual" in name]

    modelfile = rlkernel_distill.export(run, out="merged")
    assert (modelfile is None) == kind.startswith("gemma4")
    merged, found = transformers.AutoModelForCausalLM.from_pretrained(
        "merged", output_loading_info=True
    )
    assert not any(found.values())
    assert not getattr(merged.config.get_text_config(), "mtp_num_hidden_layers", 0)
    assert Path("merged/preprocessor_config.json").exists() == (kind in ("gemma3", "gemma4"))
    adapted = peft.PeftModel.from_pretrained(tiny.load_model(student), "run/artifacts/adapter")
    expected = trained_logits(run)
    for model in (merged, adapted):
        torch.testing.assert_close(model(TOKENS).logits, expected, atol=1e-3, rtol=0)


@pytest.mark.parametrize("kind", [*TEXT_ONLY, *MULTIMODAL])
def test_a_gpu_is_sized_for_it(kind):
    config = transformers.AutoConfig.for_model(kind)
    small, large = (gpu_limits(gigabytes << 30, [config], 1024) for gigabytes in (8, 80))
    assert 1 < small.tokens < large.tokens
    assert small.sequences < large.sequences


@pytest.mark.slow
def test_layers_that_are_named_are_adapted_only_for_text(config, words):
    lora = {"layers": ["q_proj"]}
    tiny.train(config, {"stop.updates": 1}, student=save_student("gemma3", words), lora=lora)
    adapter = load_file("run/artifacts/adapter/adapter_model.safetensors")
    assert {name.split(".")[3] for name in adapter} == {"language_model"}


def language_model(folder, words):
    limits = BatchLimits(tokens=256, logits=64, sequences=64)
    model = LanguageModel(tiny.load_model(folder), Encoder(words, 64), limits, torch.float32, 400)
    model.enable_fast_path()
    return model


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [0.0, 1.0])
def test_a_models_own_generation_config_does_not_narrow_its_samples(words, temperature):
    def replies():
        model = language_model("student", words)
        return model.generate([(5, 6, 7)] * 8, 6, temperature, seeds=range(8))

    save_student("falcon_h1", words)
    expected = replies()
    narrowing = {"do_sample": True, "min_p": 0.9, "typical_p": 0.2, "num_beams": 2}
    narrowing |= {"bad_words_ids": [[expected[0][0]]], "eos_token_id": 0}
    Path("student/generation_config.json").write_text(json.dumps(narrowing))
    assert replies() == expected


@pytest.mark.slow
def test_a_long_row_does_not_change_the_longrope_factors_of_short_ones(words):
    rope = {"rope_type": "longrope", "short_factor": [1.0] * 4, "long_factor": [9.0] * 4}
    settings = {"rope_parameters": rope, "original_max_position_embeddings": 24}
    model = language_model(tiny.save_model("phi", "phi3", words=words, **settings), words)
    prompts = [tuple(range(length, 2 * length)) for length in (5, 8, 20, 22, 30, 33)]
    examples = [Example.of_reply(prompt, (3, 4)) for prompt in prompts]
    alone = [model.likelihoods([example])[0] for example in examples]
    torch.testing.assert_close(model.likelihoods(examples), alone)
    assert model.generate(prompts, 8) == [model.generate([prompt], 8)[0] for prompt in prompts]
