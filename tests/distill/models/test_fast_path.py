import json
import re
from pathlib import Path

import hypothesis
import peft
import pytest
import torch
import transformers
from hypothesis import strategies as st

from rlkernel_distill import Encoder, Example, LanguageModel
from rlkernel_distill.models import attention
from rlkernel_distill.models.limits import BatchLimits
from tests.distill import tiny

ARCHITECTURES = {
    "llama": {},
    "gpt2": {},
    "qwen3": {},
    "gpt_neox": {},
    "mistral": {"sliding_window": 16},
    "gemma2": {"final_logit_softcapping": 2.0, "attn_logit_softcapping": None},
    "granite": {"logits_scaling": 4.0},
}
UNPACKABLE = {
    "bloom": {},
    "mpt": {"max_seq_len": 512},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "num_layers": 2, "window_size": 24},
}
ONE_PLAIN_STEP = {
    "optimizer": "sgd",
    "learning_rate": 1.0,
    "warmup_updates": 0,
    "max_grad_norm": 0,
    "validation_share": 0,
    "test_share": 0,
}


def plain_kl(student, teacher, words, rows):
    """The textbook way: a row at a time, with every logit."""
    parts = []
    for row in rows:
        prompt = f"<|start|>user\n{row['prompt']}<|end|>\n<|start|>assistant\n"
        tokens = words(f"{prompt}{row['completion']}<|end|>", return_tensors="pt").input_ids
        start = len(words(prompt).input_ids) - 1
        ours, theirs = (m(tokens).logits[0, start:-1].log_softmax(1) for m in (student, teacher))
        parts.append((theirs.exp().detach() * (theirs.detach() - ours)).sum(1))
    return torch.cat(parts).mean()


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_an_update_has_the_loss_and_gradient_of_the_plain_version(config, teacher, words, kind):
    student = tiny.save_model("student", kind, words=words, **ARCHITECTURES[kind])
    rows = tiny.ROWS[:12]  # More supervised tokens than one chunk holds.
    options = {"student": student, "data": tiny.write_rows(rows), "batch_size": 12}
    changes = {"stop.updates": 1, "trainer.cache.enabled": False}
    run = tiny.train(config, changes, **options, **ONE_PLAIN_STEP)

    model = peft.PeftModel.from_pretrained(tiny.load_model(student), "run/artifacts/adapter")
    ups = [weight for name, weight in model.named_parameters() if "lora_B" in name]
    moved = [weight.detach().clone() for weight in ups]
    for weight in ups:  # They began at zero, so the step was minus their gradient.
        weight.requires_grad_().data.zero_()
    loss = plain_kl(model, tiny.load_model(teacher), words, rows)
    assert not tiny.events(run, "plain_path")
    assert tiny.metric(run, "losses/forward_kl") == pytest.approx([loss.item()], rel=1e-5)
    for step, gradient in zip(moved, torch.autograd.grad(loss, ups), strict=True):
        torch.testing.assert_close(step, -gradient, atol=1e-5, rtol=1e-3)


@pytest.fixture(scope="module")
def both_paths(student, words):
    budget = BatchLimits(tokens=24, logits=5, sequences=2)
    fast, plain = (
        LanguageModel(tiny.load_model(student), Encoder(words, 64), budget, torch.float32, 400)
        for _ in range(2)
    )
    assert fast.enable_fast_path() is None
    return fast, plain


@st.composite
def examples(draw):
    tokens = tuple(draw(st.lists(st.integers(2, 3), min_size=2, max_size=9)))
    places = draw(st.sets(st.integers(1, len(tokens) - 1), min_size=1))
    return Example(tokens, tuple(sorted(places)))


@hypothesis.settings(max_examples=40)
@hypothesis.given(st.lists(examples(), min_size=1, max_size=7))
def test_packed_examples_cannot_see_each_other_however_much_they_share(both_paths, batch):
    fast, plain = both_paths
    torch.testing.assert_close(fast.likelihoods(batch), plain.likelihoods(batch))


@hypothesis.settings(max_examples=25)
@hypothesis.given(st.lists(examples(), min_size=1, max_size=7))
def test_shared_prompts_and_logits_give_the_plain_likelihoods_and_gradient(both_paths, batch):
    def alone(example):
        log_probs = plain.model(torch.tensor([example.tokens])).logits[0].log_softmax(1)
        return log_probs[[place - 1 for place in example.supervised], example.labels]

    def gradient(model, log_probs):
        loss = log_probs @ torch.linspace(-1, 2, len(log_probs))
        return torch.autograd.grad(loss, model.model.get_input_embeddings().weight)

    fast, plain = both_paths
    found, expected = fast.log_probs(batch, fast.states(batch)), torch.cat([*map(alone, batch)])
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(
        gradient(fast, found), gradient(plain, expected), atol=1e-3, rtol=1e-3
    )


def test_choices_of_one_token_cost_one_prompt_and_one_row_of_logits(both_paths):
    fast, rows = both_paths[0], []
    layers = fast.model.get_input_embeddings(), fast.model.get_output_embeddings()

    def count(_layer, _inputs, output):
        rows.append(output.shape[:-1].numel())

    with layers[0].register_forward_hook(count), layers[1].register_forward_hook(count):
        fast.likelihoods(Example.of_reply((2, 3, 4), (choice,)) for choice in range(6))
    assert [each for each in rows if each] == [3, 1]


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_lora_on_the_top_blocks_leaves_the_others_alone(config, words, kind):
    student = tiny.save_model("student", kind, words=words, num_hidden_layers=12)
    changes = {"trainer.lora.top_share": 0.2, "stop.updates": 1, "evaluate": False}
    run = tiny.train(config, changes, student=student, teacher=None, validation_share=0)
    model = peft.PeftModel.from_pretrained(tiny.load_model(student), "run/artifacts/adapter")
    learnt = [name for name, each in model.named_parameters() if "lora_B" in name and each.any()]
    assert {int(re.search(r"\d+", name)[0]) for name in learnt} == {9, 10, 11}
    assert not tiny.events(run, "plain_path")


def test_replies_made_side_by_side_are_those_made_alone(both_paths):
    prompts = ["Why is the sky blue, and the grass green?", "Hi", "What is a cat?"]
    fast, plain = both_paths
    assert fast.reply(prompts, 6) == [plain.reply([prompt], 6)[0] for prompt in prompts]


@pytest.mark.parametrize(("kind", "settings"), UNPACKABLE.items())
@pytest.mark.slow
def test_a_model_that_packing_would_change_takes_the_plain_path_and_says_so(
    config, words, kind, settings
):
    student = tiny.save_model("student", kind, words=words, **settings)
    run = tiny.train(config, student=student)
    plain = tiny.train(config, student=student, fast=False, out="plain")
    (event,) = tiny.events(run, "plain_path")
    assert "The student takes the plain" in event["message"]
    assert tiny.metric(run, "losses/total") == pytest.approx(
        tiny.metric(plain, "losses/total"), rel=1e-4
    )


@pytest.mark.parametrize("factor", [0.0, torch.nan])
@pytest.mark.slow
def test_packed_attention_with_right_logits_and_a_wrong_gradient_is_not_used(
    config, monkeypatch, factor
):
    def attend(*arguments, **options):
        output, weights = sound(*arguments, **options)
        if options.get("branches") and output.requires_grad:
            output.register_hook(lambda gradient: factor * gradient)
        return output, weights

    sound = attention._attend
    monkeypatch.setattr(attention, "_attend", attend)
    (event,) = tiny.events(tiny.train(config), "plain_path")
    assert event["model"] == "student"
    assert "another gradient for packed rows" in event["message"]


def test_no_model_is_given_kernels_from_the_hub(config, monkeypatch):
    asked = []
    monkeypatch.setattr(
        transformers.PreTrainedModel, "set_use_kernels", lambda _, use, *rest: asked.append(use)
    )
    tiny.train(config)
    assert asked == [False, False]


def test_cudnn_attention_is_off_in_every_pass_and_on_again_afterwards(config, monkeypatch):
    def attend(*arguments, **options):
        recomputing = torch._C._current_graph_task_id() != -1
        seen.add((recomputing, torch.backends.cuda.cudnn_sdp_enabled()))
        return stock(*arguments, **options)

    seen, stock = set(), torch.nn.functional.scaled_dot_product_attention
    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", attend)
    tiny.train(config, gradient_checkpointing=True, on_policy=0.5, max_new_tokens=2)
    assert seen == {(False, False), (True, False)}
    assert torch.backends.cuda.cudnn_sdp_enabled()


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 1, "accumulation": 4},
        {"micro_batch_tokens": 50},
        {"gradient_checkpointing": True},
        {"fast": False},
    ],
    ids=str,
)
@pytest.mark.slow
def test_how_an_update_is_divided_up_does_not_change_it(config, options):
    whole = tiny.train(config, optimizer="sgd", learning_rate=0.5, out="whole")
    divided = tiny.train(config, optimizer="sgd", learning_rate=0.5, **options)
    for name in ("losses/total", "grad_norm"):
        assert tiny.metric(divided, name) == pytest.approx(tiny.metric(whole, name), rel=1e-4)
    torch.testing.assert_close(tiny.adapter(divided), tiny.adapter(whole), atol=1e-5, rtol=1e-3)


def test_the_check_at_start_up_is_sharp_enough_in_bfloat16(config, words):
    student = tiny.save_model("student", "mpt", words=words, **UNPACKABLE["mpt"])
    assert tiny.events(tiny.train(config, student=student, student_dtype="bfloat16"), "plain_path")


@pytest.mark.slow
def test_bfloat16_models_train_float32_weights_to_nearly_the_same_losses(config):
    full = tiny.train(config, out="full")
    half = tiny.train(config, student_dtype="bfloat16", teacher_dtype="bfloat16")
    assert tiny.adapter(half).dtype == torch.float32
    assert not tiny.events(half, "plain_path")
    losses = [tiny.metric(run, "losses/total") for run in (half, full)]
    assert losses[0] == pytest.approx(losses[1], rel=0.03)
    assert losses[0] != losses[1]


def test_a_models_config_cannot_name_a_kernel_to_download(config, words, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(
        "transformers.integrations.hub_kernels.get_kernel",
        lambda name, **_: pytest.fail(f"{name} would have been fetched"),
    )
    file = Path(tiny.save_model("student", words=words), "config.json")
    named = {"attn_implementation": "someone/kernel", "_attn_implementation": "someone/kernel"}
    file.write_text(json.dumps(json.loads(file.read_text()) | named))
    assert not tiny.events(tiny.train(config, student="student"), "plain_path")
