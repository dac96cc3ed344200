import gc
import shutil

import pytest
import torch

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests.distill import spies, tiny

NOTES = {"losses.notes": spies.use("Notes")}
PROMPTS = [{"prompt": row["prompt"]} for row in tiny.ROWS]


def loads(run):
    return len(tiny.events(run, "load_teacher"))


@pytest.mark.slow
def test_a_filled_cache_serves_a_second_run_without_the_teacher(config):
    first, second = tiny.train(config, out="first"), tiny.train(config, out="second")
    assert (loads(first), loads(second)) == (1, 0)
    assert repeatable_metrics("first") == repeatable_metrics("second")
    assert first.results() == second.results()


@pytest.mark.parametrize("change", ["temperature", "data", "teacher"])
@pytest.mark.slow
def test_the_cache_is_not_used_for_another_temperature_data_or_teacher(config, teacher, change):
    config["trainer"]["teacher"] = str(shutil.copytree(teacher, "teacher"))
    before = tiny.train(config, out="before")
    if change == "temperature":
        config["losses"]["forward_kl"]["temperature"] = 2
    elif change == "data":
        tiny.write_rows([row | {"completion": "No idea."} for row in tiny.ROWS])
    else:
        tiny.save_model("teacher", seed=2, hidden_size=48)
    after = tiny.train(config)
    assert loads(after) == 1
    assert tiny.metric(after, "losses/total") != tiny.metric(before, "losses/total")


@pytest.mark.parametrize(("cached", "models"), [(True, 1), (False, 2)])
def test_with_a_cache_the_teacher_is_gone_before_training(config, cached, models):
    gc.collect()
    others = sum(type(each).__name__ == "LlamaForCausalLM" for each in gc.get_objects())
    changes = {"losses.notes": spies.use("Notes", count_models=True), "stop.updates": 1}
    run = tiny.train(config, changes | {"trainer.cache.enabled": cached})
    assert {note["models"] - others for note in spies.notes()} == {models}
    assert loads(run) == 1


def test_the_held_out_kl_is_exact_even_if_the_cache_keeps_one_logit(config):
    coarse = tiny.train(config, {"trainer.cache.top_k": 1}, out="coarse")
    live = tiny.train(config, {"trainer.cache.enabled": False})
    values = [tiny.results(run)["untrained", "kl"].value for run in (coarse, live)]
    assert values[0] == pytest.approx(values[1], rel=1e-5)


@pytest.mark.parametrize("padded", ["student", "teacher"])
def test_models_may_pad_one_vocabulary_to_different_sizes(config, words, padded):
    wide = tiny.save_model("wide", words=words, vocab_size=tiny.VOCABULARY + 112, seed=3)
    changes = {"stop.updates": 12, **NOTES, "losses.notes.weight": 0}
    run = tiny.train(config, changes, on_policy=0.25, max_new_tokens=8, **{padded: wide})
    assert tiny.results(run)["change", "kl"].value < 0
    assert max(label for note in spies.notes() for label in note["labels"]) < tiny.VOCABULARY


def test_a_teacher_with_another_tokenizer_is_refused(config):
    other = tiny.save_model("other", words=tiny.tokenizer(sample="ethics"))
    with pytest.raises(rlkernel.InputError, match="another tokenizer than the student"):
        tiny.train(config, teacher=other)


def test_a_model_that_is_not_there_is_named(config, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(rlkernel.InputError, match=r"trainer\.teacher: .*empty cannot be loaded"):
        tiny.train(config, teacher="empty")


def test_the_on_policy_share_of_updates_trains_on_the_students_own_samples(config):
    tiny.train(config, {"stop.updates": 8, **NOTES}, on_policy=0.25, max_new_tokens=4)
    assert {note["step"] for note in spies.notes() if note["sampled"]} == {4, 8}
    assert {note["step"] for note in spies.notes() if not note["sampled"]} == {1, 2, 3, 5, 6, 7}


def test_prompts_alone_bring_the_student_nearer_the_teacher_on_policy(config):
    options = {"data": tiny.write_rows(PROMPTS), "on_policy": 1, "max_new_tokens": 6}
    run = tiny.train(config, {"stop.updates": 15}, **options)
    assert tiny.results(run)["change", "kl"].high < 0
    assert max(tiny.metric(run, "sample_length")) <= 6


@pytest.mark.parametrize(("writes", "rows"), [("missing", PROMPTS), ("all", tiny.ROWS)])
def test_the_teacher_writes_answers_on_request(config, words, writes, rows):
    teacher = config["trainer"]["teacher"] = tiny.save_terse_model("terse", words)
    options = {"data": tiny.write_rows(rows[:1]), "teacher_writes": writes, "max_new_tokens": 5}
    run = tiny.train(config, NOTES, **options)
    prompt = words.apply_chat_template(
        [{"role": "user", "content": rows[0]["prompt"]}], add_generation_prompt=True
    ).input_ids
    written = tiny.load_model(teacher).generate(torch.tensor([prompt]), max_new_tokens=5)
    assert spies.notes()[0]["labels"] == written[0, len(prompt) :].tolist()
    assert loads(run) == 1
