"""Quantised models, and the sizes that a GPU gets."""

import bitsandbytes
import peft
import pytest
import torch
import transformers

import rlkernel
import rlkernel_distill
from rlkernel_distill import building
from rlkernel_distill.models.int8 import quantize_to_int8
from rlkernel_distill.models.limits import BatchLimits, gpu_limits
from tests import toy
from tests.distill import spies, tiny

TOKENS = torch.arange(2, 42)[None]


@pytest.mark.slow
def test_a_4_bit_student_learns_and_its_export_is_the_model_that_was_trained(
    config, student, monkeypatch
):
    # On such a CPU, bitsandbytes would repack the weights in a form with no backward pass.
    monkeypatch.setattr(bitsandbytes.nn.modules, "has_avx512bf16", lambda: True)
    run = tiny.train(config, {"stop.updates": 10}, student_quantization="nf4")
    rlkernel_distill.export(run, out="merged")
    assert tiny.results(run)["change", "kl"].value < 0
    assert not tiny.events(run, "plain_path")
    with rlkernel.load(run) as trainer, torch.no_grad():
        model = trainer.pair.student.model
        assert model.model.layers[0].mlp.up_proj.base_layer.weight.dtype == torch.uint8
        trained = model(TOKENS).logits
    unrounded = peft.PeftModel.from_pretrained(tiny.load_model(student), "run/artifacts/adapter")
    torch.testing.assert_close(tiny.load_model("merged")(TOKENS).logits, trained, atol=1e-3, rtol=0)
    assert (unrounded(TOKENS).logits - trained).abs().max() > 0.05


@pytest.mark.slow
def test_a_quantised_teacher_is_near_the_exact_one_and_has_a_cache_of_its_own(config, student):
    def kl(quantization):
        options = {"teacher": student, "teacher_quantization": quantization}
        run = tiny.train(config, {"stop.updates": 1}, out=f"run-{quantization}", **options)
        return tiny.results(run)["untrained", "kl"].value

    assert kl(None) < 1e-6 < kl("int8") < kl("nf4") < 0.1


@pytest.mark.parametrize("kind", ["llama", "qwen2"])
@torch.no_grad()
def test_int8_follows_float32_despite_huge_channels_and_whatever_else_is_in_the_batch(words, kind):
    model = tiny.load_model(tiny.save_model("model", kind, words=words, hidden_size=64))
    for layer in model.model.layers:
        layer.post_attention_layernorm.weight[:2] *= 100
        layer.mlp.up_proj.weight[:, :2] /= 100
        layer.mlp.gate_proj.weight[:, :2] /= 100
        if layer.self_attn.v_proj.bias is not None:
            layer.self_attn.v_proj.bias += 1
    expected = model(TOKENS).logits
    quantize_to_int8(model, words)
    found = model(TOKENS).logits
    assert 0 < (found - expected).norm() / expected.norm() < 0.12
    torch.testing.assert_close(model(torch.cat([TOKENS, TOKENS + 99])).logits[:1], found)


def test_a_gpu_gets_larger_batches_the_more_memory_it_has_for_the_model():
    sizes = {"num_hidden_layers": 28, "num_key_value_heads": 8, "num_attention_heads": 16}
    small = transformers.Qwen3Config(hidden_size=1024, intermediate_size=3072, **sizes)
    large = transformers.Qwen3Config()
    assert gpu_limits(80 << 30, [small], 1024) == BatchLimits(4096, 2048, 128)
    assert gpu_limits(8 << 30, [small], 1024) == BatchLimits(1024, 256, 16)
    assert gpu_limits(80 << 30, [small, large], 1024) == BatchLimits(4096, 2048, 32)


@pytest.mark.parametrize(("rows", "size"), [(24, 4), (1000, 20), (100_000, 64)])
def test_a_gpu_gets_as_many_rows_as_leave_an_epoch_enough_updates(rows, size):
    assert building.default_batch_size(rows, "cuda:1") == size
    assert building.default_batch_size(rows, "cpu") == 4


@pytest.mark.slow
def test_a_run_keeps_its_batch_size_on_a_device_with_another_default(config, monkeypatch):
    whole = tiny.train(config, out="whole", batch_size=7)
    with monkeypatch.context() as patch:
        patch.setattr(building, "default_batch_size", lambda *_: 7)
        tiny.train(config, {"observers.ask": {"use": toy.use("Ask"), "action": "stop", "at": 1}})
    assert torch.equal(tiny.adapter(rlkernel.resume("run", trust=True)), tiny.adapter(whole))


def test_the_head_is_given_as_many_positions_at_a_time_as_it_is_told(config):
    changes = {"losses.notes": spies.use("Notes"), "evaluate": False, "stop.updates": 1}
    tiny.train(config, changes, head_tokens=7)
    assert max(len(note["labels"]) for note in spies.notes()) == 7
