"""Runs and configs of earlier releases. ``stored/`` is of bc9f7b4, and is never made again."""

import csv
import json
import tarfile
from pathlib import Path

import peft
import pytest
import torch
import transformers

import rlkernel
import rlkernel_distill
from rlkernel.testing import repeatable_metrics
from tests.distill import tiny

EVERY_ALGORITHMS_OPTIONS = {
    "on_policy": 0.0,
    "teacher_writes": "nothing",
    "best_of": None,
    "min_reward": None,
    "group_size": 8,
    "steps_per_batch": 1,
    "clip_range": 0.2,
    "kl_weight": 0.0,
    "beta": None,
    "margin": 1.0,
}


def stored(name):
    with tarfile.open(Path(__file__).with_name("stored") / f"{name}.tar.xz") as archive:
        archive.extractall(filter="data")
    return rlkernel.RunDirectory("run")


@pytest.mark.parametrize(
    "name", ["gemma3", "answer-in-prompt", "tool-rows", "module-samples", "preference-sample"]
)
@pytest.mark.slow
def test_a_run_is_evaluated_and_resumed_as_its_release_did(name):
    """The first has LoRA on its vision tower, and the second's prompts end with their answers.

    The third wrote tools and calls in the rows' own JSON. The others used built-in rows that have
    since been replaced.
    """
    run = stored(name)
    found = {(each.system, each.measure): each.value for each in rlkernel.evaluate(run)}
    expected = {key: each.value for key, each in tiny.results(run).items()}
    assert {key: found.get(key) for key in expected} == pytest.approx(expected, rel=1e-3, abs=1e-4)

    rlkernel.resume(run, {"stop.updates": 5}, quiet=True)
    resumed = json.loads(Path("resumed.json").read_bytes())
    metrics = json.loads(json.dumps(repeatable_metrics(run)))
    for metric in ("losses/total", "grad_norm", "validation/score"):
        torch.testing.assert_close(metrics[metric], resumed[metric], rtol=1e-4, atol=0)
    assert not tiny.events(run, "fields")


@pytest.mark.slow
def test_a_run_on_tool_rows_is_exported_with_the_prompts_that_its_release_trained_on():
    """``prompt.json`` has a row, and what that release's encoder made of it."""
    run, sample = stored("tool-rows"), json.loads(Path("prompt.json").read_bytes())
    rlkernel.resume(run, {"stop.updates": 3}, quiet=True)
    modelfile = rlkernel_distill.export(run, out="merged")
    render = transformers.AutoTokenizer.from_pretrained("merged").apply_chat_template
    asking = {"add_generation_prompt": True, "tokenize": False}
    assert render(sample["messages"], sample["tools"], **asking) == sample["prompt"]
    assert ".Tools" not in modelfile.read_text("utf-8")


@pytest.mark.parametrize("title", ["My rows\n\n", "Prompt;\n", "sep=;\n"])
@pytest.mark.slow
def test_a_run_reads_its_rows_under_the_title_that_its_release_skipped(title):
    """The same rows have the same digest in any format, so these stand for the run's own file."""
    run = stored("gemma3")
    rows = [json.loads(line) for line in Path("inputs/rows.jsonl").read_bytes().splitlines()]
    with Path("titled.csv").open("w", newline="", encoding="utf-8") as file:
        file.write(title)
        csv.writer(file, delimiter=";").writerows([rows[0], *(row.values() for row in rows)])
    found = [each.value for each in rlkernel.evaluate(run, {"trainer.data": "titled.csv"})]
    assert found == pytest.approx([each.value for each in run.results()], rel=1e-3, abs=1e-4)


@pytest.mark.slow
def test_a_run_that_has_lora_on_its_vision_tower_keeps_its_outputs_and_starts_another(config):
    run, tokens = stored("gemma3"), torch.arange(2, 22)[None]
    base = transformers.AutoModelForCausalLM.from_pretrained("inputs/student")
    adapted = peft.PeftModel.from_pretrained(base, "run/artifacts/adapter")
    assert any("vision" in name and "lora_A" in name for name in adapted.state_dict())
    with rlkernel.load(run) as trainer, torch.no_grad():
        logits = trainer.pair.student.model(tokens).logits
        torch.testing.assert_close(logits, adapted(tokens).logits, atol=1e-4, rtol=0)
    options = {"student": "inputs/student", "teacher": None, "initial_weights": "run"}
    rows = [row | {"prompt": f"And {row['prompt']}"} for row in tiny.ROWS[:4]]
    test = tiny.write_rows(rows, "test.jsonl")
    second = tiny.train(config, out="second", test_data=test, **options)
    first = {
        each.system: each.value for each in rlkernel.evaluate(run, {"trainer.test_data": test})
    }
    assert tiny.results(second)["untrained", "loss"].value == pytest.approx(first["trained"], 1e-4)


@pytest.mark.parametrize(("algorithm", "beta"), [("grpo", None), ("dpo", 0.1), ("simpo", 2)])
def test_a_config_that_lists_every_algorithms_options_keeps_only_its_own(config, algorithm, beta):
    config["trainer"] |= EVERY_ALGORITHMS_OPTIONS | {"algorithm": algorithm}
    trainer = rlkernel.check(config)["trainer"]
    assert trainer.get("beta") == beta
    assert "on_policy" not in trainer
    with pytest.raises(rlkernel.InputError, match="on_policy: is for the algorithm distillation"):
        rlkernel.check(config, ["trainer.on_policy=0.5"])


@pytest.mark.parametrize("algorithm", ["distillation", "dpo", "simpo"])
@pytest.mark.slow
def test_an_agents_run_with_such_a_config_is_still_its_own(config, algorithm):
    if algorithm != "distillation":
        config["trainer"] |= {"algorithm": algorithm, "data": None}
    config["trainer"] |= {"agents": {"plain": {}}, "modules": {"empathy": {"enabled": False}}}
    Path("agents.yaml").write_text(json.dumps(config))
    ((_, run),) = rlkernel_distill.train_agents("agents.yaml", out="agents")
    older = run.config()
    older["trainer"] |= EVERY_ALGORITHMS_OPTIONS
    del older["trainer"]["lora"]["top_share"], older["trainer"]["modules"]["empathy"]["opening"]
    (run.path / "config.yaml").write_text(json.dumps(older))
    ((_, again),) = rlkernel_distill.train_agents("agents.yaml", out="agents")
    assert (again.path, again.status()) == (run.path, "finished")
    if algorithm != "distillation":
        (run.path / "config.yaml").write_text(json.dumps(older))
        with pytest.raises(rlkernel.InputError, match="holds a run of another config"):
            list(rlkernel_distill.train_agents("agents.yaml", ["trainer.beta=0.7"], out="agents"))
