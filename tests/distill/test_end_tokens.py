import re

import pytest
import torch

import rlkernel_distill
from tests.distill import tiny

ROWS = [{"prompt": f"What comes after {n}?", "completion": "Yes."} for n in range(16)]
SPARE = list(range(tiny.VOCABULARY, tiny.VOCABULARY + 40))


def base_model(folder, words, *, tied=False, noise=0.0):
    """A model whose end token has the same output row as 40 spare ones, but for some noise."""
    size = tiny.VOCABULARY + len(SPARE)
    tiny.save_model(folder, words=words, vocab_size=size, tie_word_embeddings=tied)
    model = tiny.load_model(folder)
    rows = model.get_output_embeddings().weight.data
    rows[SPARE] = rows[0] + noise * torch.randn(rows[SPARE].shape, generator=torch.Generator())
    model.save_pretrained(folder)
    return folder


def chance_of_stopping(run, words):
    rlkernel_distill.export(run, out=run.path / "merged")
    text = "<|start|>user\nWhat comes after 3?<|end|>\n<|start|>assistant\nYes."
    logits = tiny.load_model(run.path / "merged")(words(text, return_tensors="pt").input_ids).logits
    return logits[0, -1].softmax(0)[words.eos_token_id].item()


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.slow
def test_an_untrained_end_token_is_named_with_a_cure_that_teaches_it(config, words, tied):
    options = {
        "student": base_model("base", words, tied=tied),
        "teacher": None,
        "data": tiny.write_rows(ROWS),
        "learning_rate": 0.02,
    }
    stuck = tiny.train(config, {"stop.updates": 40}, out="stuck", **options)
    (event,) = tiny.events(stuck, "untrained_end_token")
    assert "student was never trained on its end token <|end|>" in event["message"]
    assert chance_of_stopping(stuck, words) < 1 / len(SPARE)

    key, value = re.search(r"Set (\S+)=(\w+)", event["message"]).groups()
    cured = tiny.train(config, {"stop.updates": 40, key: value}, **options)
    assert not tiny.events(cured, "untrained_end_token")
    assert chance_of_stopping(cured, words) > 0.9
    with rlkernel_distill.chat(cured) as chat:
        assert chat.say("What comes after 3?") == "Yes."


def test_a_teacher_whose_end_token_is_nearly_that_of_spare_tokens_is_named(config, words):
    run = tiny.train(config, teacher=base_model("base", words, noise=0.003))
    (event,) = tiny.events(run, "untrained_end_token")
    assert "Choose an instruction-tuned teacher" in event["message"]
