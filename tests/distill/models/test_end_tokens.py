import peft
import pytest
import torch

import rlkernel
import rlkernel_distill
from rlkernel_distill.models import end_tokens
from tests.distill import tiny
from tests.distill.models.test_fast_path import ONE_PLAIN_STEP

ROWS = [{"prompt": f"What comes after {n}?", "completion": "Yes."} for n in range(16)]
SPARE = list(range(tiny.VOCABULARY, tiny.VOCABULARY + 40))


def base_model(folder, words, kind="llama", *, tied=False, noise=0.0, **settings):
    """A model whose end token has the same output row as 40 spare ones, but for some noise."""
    size = tiny.VOCABULARY + len(SPARE)
    tiny.save_model(
        folder, kind, words=words, vocab_size=size, tie_word_embeddings=tied, **settings
    )
    model = tiny.load_model(folder)
    rows = model.get_output_embeddings().weight.data
    rows[SPARE] = rows[0] + noise * torch.randn(rows[SPARE].shape, generator=torch.Generator())
    model.save_pretrained(folder)
    return folder


def chance_of_stopping(model, words):
    text = "<|start|>user\nWhat comes after 3?<|end|>\n<|start|>assistant\nYes."
    logits = model(words(text, return_tensors="pt").input_ids).logits
    return logits[0, -1].softmax(0)[words.eos_token_id].item()


def merged(run):
    rlkernel_distill.export(run, out=f"{run.path.name}-merged")
    return tiny.load_model(f"{run.path.name}-merged")


@pytest.fixture
def sft(config):
    changes = {"teacher": None, "data": tiny.write_rows(ROWS), "learning_rate": 0.005}
    return config | {"trainer": config["trainer"] | changes | {"student": "base"}}


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.slow
def test_a_student_learns_an_end_token_that_it_was_never_trained_on(sft, words, tied):
    base_model("base", words, tied=tied)
    run = tiny.train(sft, {"stop.updates": 40})
    adapted = peft.PeftModel.from_pretrained(tiny.load_model("base"), "run/artifacts/adapter")
    assert chance_of_stopping(adapted, words) > 0.9
    assert chance_of_stopping(merged(run), words) == pytest.approx(
        chance_of_stopping(adapted, words), rel=1e-4
    )
    with rlkernel_distill.chat(run) as chat:
        assert chat.say("What comes after 3?") == "Yes."


@pytest.mark.parametrize(
    ("kind", "tied", "pad"),
    [("llama", False, 0), ("llama", True, 0), ("llama", True, None), ("gemma2", True, None)],
)
@pytest.mark.slow
def test_the_end_tokens_row_learns_on_the_fast_path_as_in_stock_peft(sft, words, kind, tied, pad):
    base_model("base", words, kind, tied=tied, pad_token_id=pad)
    fast, plain = (
        tiny.train(sft, out=f"{each}", fast=each, **ONE_PLAIN_STEP | {"learning_rate": 0.002})
        for each in (True, False)
    )
    assert tiny.events(fast, "end_token")
    assert not tiny.events(fast, "plain_path")
    torch.testing.assert_close(tiny.adapter(fast), tiny.adapter(plain), atol=1e-4, rtol=1e-3)


@pytest.mark.slow
def test_a_run_that_did_not_train_the_row_opens_resumes_and_starts_another(sft, words, monkeypatch):
    base_model("base", words)
    with monkeypatch.context() as patch:
        patch.setattr(end_tokens, "untrained_tokens", lambda *_: [])
        run = tiny.train(sft)
    stored = [each.value for each in run.results()]
    assert [each.value for each in rlkernel.evaluate(run)] == pytest.approx(stored, rel=1e-4)
    later = tiny.train(sft, {"stop.updates": 40}, "later", initial_weights="run")
    assert chance_of_stopping(merged(later), words) > 0.9
    assert rlkernel.resume(run, {"stop.updates": 5}, quiet=True).status() == "finished"


@pytest.mark.slow
def test_grpo_starts_from_the_row_that_a_fine_tune_learnt(sft, grpo, words):
    base_model("base", words, tied=True)
    tiny.train(sft, {"stop.updates": 40}, "sft")
    options = {"student": "base", "initial_weights": "sft", "data": tiny.write_rows(ROWS)}
    run = tiny.train(grpo, **options, kl_weight=0.1, learning_rate=1e-5)
    assert chance_of_stopping(merged(run), words) > 0.9


def test_a_teacher_that_was_never_trained_on_its_end_token_is_refused(config, words):
    with pytest.raises(rlkernel.InputError, match=r"end token <\|end\|>.*instruction-tuned"):
        tiny.train(config, teacher=base_model("base", words, noise=0.003))
