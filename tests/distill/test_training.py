import math
from pathlib import Path

import peft
import pytest
import torch
import transformers

import rlkernel
import rlkernel_distill
from rlkernel.testing import repeatable_metrics
from tests import toy
from tests.distill import spies, tiny


def ask(action, at):
    return {f"observers.{action}": {"use": toy.use("Ask"), "action": action, "at": at}}


@pytest.mark.parametrize(("optimizer", "rate"), [("adamw", 3e-3), ("adafactor", 0.3), ("sgd", 0.1)])
@pytest.mark.slow
def test_each_optimiser_brings_the_student_nearer_the_teacher_on_held_out_rows(
    config, optimizer, rate
):
    run = tiny.train(config, {"stop.updates": 15}, optimizer=optimizer, learning_rate=rate)
    found = tiny.results(run)
    assert next(iter(found)) == ("untrained", "kl")
    assert {measure for _, measure in found} == {"kl", "agreement", "loss"}
    assert found["change", "kl"].high < 0


@pytest.mark.slow
def test_the_model_learns_to_stop_though_its_padding_is_its_stop_token(config):
    rows = [row | {"completion": "Yes."} for row in tiny.ROWS]
    options = {"teacher": None, "train": "lora_and_embeddings", "learning_rate": 0.02}
    tiny.train(config, {"stop.updates": 25}, data=tiny.write_rows(rows), **options)
    with rlkernel_distill.chat("run") as chat:
        assert chat.say("What comes after 77?", max_new_tokens=30) == "Yes."
        assert chat.say("What comes after 77?", "base", max_new_tokens=30) != "Yes."


@pytest.mark.slow
def test_epochs_set_the_length_and_each_reports_its_loss(config):
    run = tiny.train(config, {"stop": None}, epochs=3, batch_size=8)
    epochs = run.metrics()["epoch_loss"]
    assert epochs.step.tolist() == [3, 6, 9]
    assert epochs.value[0] > epochs.value[1] > epochs.value[2]
    tokens = torch.tensor([0, *tiny.metric(run, "steps")]).diff()[:3]
    mean = (tokens * torch.tensor(tiny.metric(run, "losses/total")[:3])).sum() / tokens.sum()
    assert epochs.value[0] == pytest.approx(mean.item())


@pytest.mark.slow
def test_the_rate_warms_up_and_then_follows_its_schedule(config):
    run = tiny.train(config, {"stop.updates": 4}, schedule="cosine", learning_rate=0.01)
    decay = [(1 + math.cos(math.pi * step / 4)) / 2 for step in range(4)]
    expected = [0.01 * warm * each for warm, each in zip([0.5, 1, 1, 1], decay, strict=True)]
    assert tiny.metric(run, "learning_rate") == pytest.approx(expected)


@pytest.mark.slow
def test_clipping_bounds_the_step(config):
    options = {"optimizer": "sgd", "learning_rate": 1, "warmup_updates": 0, "validation_share": 0}
    before = tiny.train(config, {"stop.updates": 0}, out="before", **options)
    after = tiny.train(config, {"stop.updates": 1}, max_grad_norm=0.01, **options)
    assert (tiny.adapter(after) - tiny.adapter(before)).norm() == pytest.approx(0.01, rel=1e-3)


def test_the_checkpoint_that_is_best_on_the_validation_rows_is_the_one_exported(config, words):
    rows = [
        {"prompt": "Is it?", "completion": "It is so.", "split": "train"},
        {"prompt": "Was it?", "completion": "It was not.", "split": "validation"},
    ]
    changes = {"stop.updates": 20, "validate.every_updates": 2, "trainer.train": "all"}
    run = tiny.train(config, changes, teacher=None, data=tiny.write_rows(rows), learning_rate=0.03)
    scores = tiny.metric(run, "validation/score")
    assert max(scores) > max(scores[0], scores[-1])
    exported = tiny.load_model("run/artifacts/model")
    prompt = words("<|start|>user\nWas it?<|end|>\n<|start|>assistant\n").input_ids
    reply = words("It was not.<|end|>").input_ids
    labels = torch.tensor([[-100] * len(prompt) + reply])
    loss = exported(torch.tensor([prompt + reply]), labels=labels).loss
    assert loss.item() == pytest.approx(-max(scores), rel=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {"on_policy": 0.5, "max_new_tokens": 4, "lora": {"rank": 4, "dropout": 0.2}},
        {"modules": {"ethics": {"learning_rate": 0.01}, "memory": {"batch_size": 1}}},
        {"train": "all", "optimizer": "adafactor"},
    ],
    ids=["sampling", "modules", "whole"],
)
@pytest.mark.slow
def test_a_resumed_run_is_exactly_one_that_was_left_alone(config, options):
    changes = {"stop.updates": 7, "checkpoint.every_updates": 2} | ask("shrink", 2)
    alone = tiny.train(config, changes, out="alone", **options)
    tiny.train(config, changes | ask("stop", 3), **options)
    resumed = rlkernel.resume("run", ["observers.stop=null"], trust=True, quiet=True)
    assert repeatable_metrics("run") == repeatable_metrics("alone")
    assert resumed.results() == alone.results()


def test_a_resume_on_changed_rows_is_refused_and_works_once_they_are_back(config):
    tiny.train(config)
    tiny.write_rows(tiny.ROWS[1:])
    with pytest.raises(rlkernel.InputError, match=r"trainer\.data .*rows\.jsonl\) has changed"):
        rlkernel.resume("run", ["stop.updates=4"], quiet=True)
    assert rlkernel.RunDirectory("run").status() == "finished"
    tiny.write_rows(tiny.ROWS)
    assert rlkernel.resume("run", ["stop.updates=4"], quiet=True).record()["status"] == "finished"


@pytest.mark.parametrize("change", ["trainer.data=fewer.jsonl", "trainer.test_share=0.4"])
@pytest.mark.slow
def test_rows_are_not_split_anew_for_an_evaluation(config, change):
    rows = [{"prompt": f"say {n}", "response": str(n)} for n in range(20)]
    run = tiny.train(config, data=tiny.write_rows(rows))
    tiny.write_rows(rows[5:], "fewer.jsonl")
    with pytest.raises(rlkernel.InputError, match=f"{change.partition('=')[0]} .* has changed"):
        rlkernel.evaluate(run, [change])
    assert rlkernel.evaluate(run, [change, "trainer.test_data=fewer.jsonl"])


def test_an_adapter_is_not_put_on_other_weights(config, words):
    run = tiny.train(config, student=tiny.save_model(Path("mine").absolute(), words=words))
    tiny.save_model(Path("mine").absolute(), seed=2, words=words)
    with pytest.raises(rlkernel.InputError, match=r"trainer\.student .* has changed"):
        rlkernel.evaluate(run)


def test_a_shrink_makes_micro_batches_smaller_and_keeps_the_update(config):
    changes = {"losses.notes": spies.use("Notes"), "trainer.micro_batch_tokens": 100}
    run = tiny.train(config, changes | ask("shrink", 1))
    most = [max(len(n["examples"]) for n in spies.notes() if n["step"] == s) for s in (1, 2)]
    alone = tiny.train(config, changes, out="alone")
    assert most[0] > most[1]
    assert tiny.metric(run, "losses/total") == pytest.approx(
        tiny.metric(alone, "losses/total"), rel=1e-4
    )


def test_shrinking_ends_with_gradient_checkpointing(config):
    tiny.train(config, micro_batch_tokens=384)
    with rlkernel.load("run") as trainer:
        assert [trainer.shrink() for _ in range(7)] == [True] * 5 + [False] * 2
        assert trainer.pair.student.model.is_activation_checkpointing


def held_out_loss(model, words):
    prompt = "<|start|>user\nHello?<|end|>\n<|start|>assistant\n"
    tokens = words(prompt + "It is me.<|end|>", return_tensors="pt").input_ids
    labels = tokens.clone()
    labels[:, : len(words(prompt).input_ids)] = -100
    return model(tokens, labels=labels).loss.item()


@pytest.mark.parametrize(
    ("train", "tied"),
    [("lora", True), ("lora_and_embeddings", True), ("lora_and_embeddings", False), ("all", True)],
)
@pytest.mark.slow
def test_stock_libraries_load_the_very_model_that_was_evaluated(config, words, train, tied):
    student = tiny.save_model("student", words=words, tie_word_embeddings=tied)
    tiny.train(config, student=student, train=train, validation_share=0)
    other = tiny.write_rows([{"prompt": "Hello?", "completion": "It is me."}], "other.jsonl")
    found = rlkernel.evaluate("run", [f"trainer.test_data={other}"])
    untrained, trained, _ = (each.value for each in found if each.measure == "loss")
    rlkernel_distill.export("run", out="merged")

    base = tiny.load_model(student)
    assert held_out_loss(base, words) == pytest.approx(untrained, rel=1e-5)
    if train == "all":
        model = tiny.load_model("run/artifacts/model")
    else:
        model = peft.PeftModel.from_pretrained(base, "run/artifacts/adapter")
    merged = tiny.load_model("merged")
    assert trained != pytest.approx(untrained, rel=1e-4)
    assert held_out_loss(model, words) == pytest.approx(trained, rel=1e-5)
    assert held_out_loss(merged, words) == pytest.approx(trained, rel=1e-5)
    embeddings = (each.get_input_embeddings().weight for each in (merged, tiny.load_model(student)))
    assert torch.equal(*embeddings) == (train == "lora")


def test_merging_keeps_an_adapter_that_half_precision_would_round_away(config, words):
    student = tiny.save_model("student", words=words)
    tiny.load_model(student).bfloat16().save_pretrained(student)
    Path(student, "tokenizer.model").write_bytes(b"for the converter")
    options = {"student_dtype": "bfloat16", "learning_rate": 1e-6, "validation_share": 0}
    tiny.train(config, student=student, **options)
    rlkernel_distill.export("run", out="merged")

    name = "model.layers.0.mlp.up_proj.weight"
    before, after = (tiny.load_model(each).get_parameter(name) for each in (student, "merged"))
    assert (after != before.float()).float().mean() > 0.9
    assert (after.bfloat16() == before).float().mean() > 0.9
    assert Path("merged/tokenizer.model").read_bytes() == b"for the converter"
    assert transformers.AutoTokenizer.from_pretrained("merged").chat_template.endswith(tiny.CHATML)


def test_muon_is_refused_for_weights_that_are_not_lora(config):
    with pytest.raises(rlkernel.InputError, match="muon is for train=lora"):
        tiny.train(config, optimizer="muon", train="all")
