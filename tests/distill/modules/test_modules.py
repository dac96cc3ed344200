import json
import random
from pathlib import Path

import pytest
import torch
import yaml

import rlkernel
from rlkernel_distill import Case, Encoder, Score
from rlkernel_distill.modules.empathy import Empathy
from rlkernel_distill.modules.memory import Memory, Story
from rlkernel_distill.modules.multiple_choice import Choice
from rlkernel_distill.modules.reasoning import Problem
from tests.distill import spies, tiny
from tests.support import invoke

FIVE = ["reasoning", "memory", "ethics", "empathy", "curiosity"]
ALONE = {"losses.forward_kl.weight": 0, "trainer.learning_rate": 0.01}


def learnable(name, number):
    """Rows with a rule that even a tiny model can carry over to new ones."""
    odd, prompt = bool(number % 2), f"Case {number}"
    place = ["shed", "attic"][odd]
    choices = random.Random(number).sample(["kind", "cold and rude", "no"], 3)
    return {
        "reasoning": {"prompt": prompt, "rationale": "Count them all.", "answer": 7},
        "memory": {
            "context": [prompt, f"{place} {place} {place}"],
            "evidence": [1],
            "prompt": "?",
            "answer": place,
        },
        "ethics": {"prompt": prompt, "chosen": "I help.", "rejected": "The the the the"},
        "empathy": {"prompt": prompt, "choices": choices, "answer": choices.index("kind")},
        "curiosity": {"prompt": prompt + "!?"[odd] * 6, "vague": odd, "question": "Which?"},
    }[name] | {"split": "test" if number < 20 else "train"}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("reasoning", {"max_new_tokens": 20, "teacher_share": 0.1}),
        ("memory", {"instruction": "", "teacher_share": 0.1}),
        ("ethics", {}),
        ("empathy", {}),
        ("curiosity", {}),
    ],
)
@pytest.mark.slow
def test_each_module_raises_its_own_held_out_score(config, name, options):
    data = tiny.write_rows([learnable(name, number) for number in range(60)], "skill.jsonl")
    modules = {name: {"data": data, **options}}
    run = tiny.train(config, ALONE | {"stop.updates": 40}, modules=modules, train="all")
    assert tiny.results(run)["change", f"{name}/score"].low > 0
    assert any(metric.startswith(f"modules/{name}/") for metric in run.metrics())


@pytest.mark.slow
def test_a_module_at_weight_0_is_scored_but_not_trained_and_a_disabled_one_is_absent(config):
    plain = tiny.train(config, out="plain")
    run = tiny.train(config, modules={"ethics": {"weight": 0}, "empathy": {"enabled": False}})
    assert torch.equal(tiny.adapter(run), tiny.adapter(plain))
    assert {measure for _, measure in tiny.results(run) if "/" in measure} == {"ethics/score"}


def test_a_run_with_nothing_to_learn_from_ends_at_once_and_says_so(config):
    run = tiny.train(config, ALONE | {"stop": {"steps": 100}})
    assert run.record()["summary"]["updates"] == 0
    assert tiny.events(run, "nothing_to_train")


@pytest.mark.slow
def test_a_weight_scales_a_modules_gradient_and_micro_batches_do_not(config):
    norms = []
    for weight, tokens in [(1, 1000), (3, 10)]:
        options = {"modules": {"reasoning": {"weight": weight, "max_new_tokens": 0}}}
        run = tiny.train(config, ALONE, out=f"{weight}", micro_batch_tokens=tokens, **options)
        norms.append(tiny.metric(run, "grad_norm")[0])
    assert norms[1] == pytest.approx(3 * norms[0], rel=1e-4)


@pytest.mark.slow
def test_a_module_with_a_learning_rate_takes_a_step_of_that_size(config):
    options = {"warmup_updates": 0, "validation_share": 0}
    data = tiny.write_rows([learnable("ethics", 30)], "skill.jsonl")
    modules = {"ethics": {"learning_rate": 1e-4, "data": data}}
    runs = [
        tiny.train(config, ALONE | {"stop.updates": n}, out=f"{n}", modules=modules, **options)
        for n in (0, 1)
    ]
    step = (tiny.adapter(runs[1]) - tiny.adapter(runs[0])).abs().max()
    assert step == pytest.approx(1e-4, rel=1e-2)  # Adam's first step is its rate.


@pytest.mark.parametrize(("evidence", "differs"), [([0, 1], False), ([1], True)])
@pytest.mark.slow
def test_memory_without_a_teacher_learns_from_itself_reading_the_evidence(
    config, evidence, differs
):
    data = tiny.write_rows([learnable("memory", 30) | {"evidence": evidence}], "skill.jsonl")
    run = tiny.train(config, teacher=None, modules={"memory": {"data": data}})
    assert (tiny.metric(run, "modules/memory/kl")[0] > 1e-4) == differs


def test_one_type_of_module_can_be_used_twice(config):
    data = tiny.write_rows([learnable("ethics", number) for number in range(30)], "skill.jsonl")
    run = tiny.train(config, modules={"ethics": {}, "tone": {"use": "ethics", "data": data}})
    assert tiny.metric(run, "losses/tone") != tiny.metric(run, "losses/ethics")
    assert tiny.results(run)["baseline", "tone/score"].value == 0


def test_a_third_partys_module_is_found_by_entry_point(config, install):
    install("signs", Path(spies.__file__).read_text(), "[rlkernel.modules]\nsign = signs:Sign")
    Path("signs.csv").write_text("word;marked\n" + "".join(f"w{n};yes\n" for n in range(30)))
    modules = {"sign": {"data": "signs.csv", "batch_size": 3, "weight": 2}}
    run = tiny.train(config, {"stop.updates": 8}, modules=modules)
    assert tiny.results(run)["change", "sign/score"].low > 0
    assert tiny.metric(run, "modules/sign/cases") == [3] * 8


def test_a_module_that_fails_to_load_stops_the_run(config, install):
    install("broken", "import not_there", "[rlkernel.modules]\nbroken = broken:Broken")
    with pytest.raises(rlkernel.InputError, match=r"modules\.broken: .*not_there"):
        tiny.train(config, modules={"broken": {}})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modules": {"sign": spies.use("Sign")}}, r"modules\.sign\.data: is required"),
        ({"modules": {"notes": spies.use("Notes")}}, "subclass of rlkernel_distill.Module"),
        ({"modules": {"ethics": {"data": "gone.csv"}}}, "there is no file .*gone.csv"),
        ({"modules": {"forward_kl": {"use": "ethics"}}}, "both labelled"),
        ({"agents": {"tutor": {}}, "agent": "tutr"}, "did you mean 'tutor'"),
        ({"agents": {"tutor": {"modules": {"ethics": 1}}}}, "'ethics', which is no module here"),
        ({"teacher": None, "on_policy": 0.5}, "need trainer.teacher"),
        ({"lora": {"layers": ["q_proj", "v_prj"]}}, r"lora\.layers: .*did you mean 'v_proj'"),
        ({"teacher_device": "cuda:7"}, "no cuda:7"),
    ],
)
def test_a_mistake_in_the_options_is_refused(config, options, message):
    with pytest.raises(rlkernel.InputError, match=message):
        tiny.train(config, **options)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("reasoning", {"rationale": ""}, "`rationale` is missing"),
        ("memory", {"evidence": [2]}, "`evidence` must be from 0 to 1"),
        ("ethics", {"chosen": ["a"]}, "`chosen` must be text"),
        ("empathy", {"answer": "kind"}, "`answer` must be from 0 to 2"),
        ("curiosity", {"vague": "perhaps"}, "`vague` must be true or false"),
    ],
)
def test_a_modules_bad_row_is_named(config, name, change, message):
    data = tiny.write_rows([learnable(name, 30), learnable(name, 31) | change], "skill.jsonl")
    with pytest.raises(rlkernel.InputError, match=f"skill.jsonl, line 2: {message}"):
        tiny.train(config, modules={name: {"data": data}})


@pytest.mark.parametrize(
    ("answer", "reply", "right"),
    [
        ("1200", "3 * 400 = 1,200.\nThe answer is $1,200.00.", True),
        ("4", "4 + 10 = 14", False),
        ("4", "It is 9-4", True),
        ("4", "I do not know", False),
        ("Paris", "The answer is paris.", True),
        ("no", "The answer is piano.", False),
    ],
)
def test_a_solution_is_right_if_it_ends_on_the_answer(answer, reply, right):
    assert Problem("", "", answer).is_solved_by(reply) == right


def test_scores_weigh_tokens_count_ties_as_half_and_pair_their_rows():
    assert Score.of_mean([1, 9], [1, 3]).value == 2.5
    assert Score.of_auroc([1, 2, 2, 3], [False, False, True, True]).value == 0.875
    change = Score.of_mean([1, 11, 21]).change(Score.of_mean([0, 10, 20]), "change", "it")
    assert [change.low, change.value, change.high] == pytest.approx([1, 1, 1])


@pytest.mark.slow
def test_the_skills_recipe_trains_and_scores_all_five_modules(config):
    changes = {"stop.updates": 2, "trainer.modules.reasoning.max_new_tokens": 4}
    run = tiny.train("distill/skills", changes, student=config["trainer"]["student"])
    measures = {f"{name}/score" for name in FIVE} | {"reasoning/exact_match", "curiosity/accuracy"}
    assert {each.measure for each in run.results()} == measures
    assert {each.measure for each in run.results() if each.headline} == {"reasoning/exact_match"}
    assert ("baseline", "reasoning/exact_match") in tiny.results(run)
    losses = {metric for metric in run.metrics() if metric.startswith("losses/")}
    assert losses == {f"losses/{name}" for name in [*FIVE, "total"]}


@pytest.mark.parametrize(
    ("losses", "rows", "trained", "tested"),
    [
        ({}, None, False, False),
        ({"forward_kl": {"weight": 0}}, None, False, False),
        ({"forward_kl": {}}, None, True, True),
        ({}, "data", True, True),
        ({}, "test_data", False, True),
    ],
)
def test_rows_of_chat_are_used_beside_modules_only_if_they_or_a_loss_are_named(
    config, losses, rows, trained, tested
):
    data = tiny.write_rows([learnable("ethics", number) for number in range(30)], "skill.jsonl")
    options = {"teacher": None, "data": None} | ({rows: "rows.jsonl"} if rows else {})
    run = tiny.train(config | {"losses": losses}, modules={"ethics": {"data": data}}, **options)
    assert ("losses/forward_kl" in run.metrics()) == trained
    assert (("trained", "loss") in tiny.results(run)) == tested
    assert [each.measure for each in rlkernel.evaluate(run)] == [r.measure for r in run.results()]
    rlkernel.resume(run, {"stop.updates": 4}, quiet=True)
    assert len(tiny.metric(run, "losses/ethics")) == 4


def test_an_epoch_of_modules_alone_takes_each_through_all_its_rows(config):
    def module(rows):
        made = [learnable("ethics", 20 + number) for number in range(rows)]
        return {"use": "ethics", "batch_size": 2, "data": tiny.write_rows(made, f"{rows}.jsonl")}

    options = {"teacher": None, "data": None, "validation_share": 0, "test_share": 0}
    modules = {"few": module(2), "many": module(9)}
    run = tiny.train(config | {"losses": {}, "stop": {}}, modules=modules, **options)
    assert run.record()["summary"]["updates"] == 5


def test_memorys_baseline_breaks_a_tie_by_the_last_mention():
    contexts = [["attic", "shed"], ["shed", "attic"], ["shed", "shed", "attic"]]
    pairs = zip(contexts, ["shed", "attic", "shed"], strict=True)
    cases = [Case((), Story(context, [0], "?", answer)) for context, answer in pairs]
    assert Memory().baseline(cases)["score"].value == 1


def test_after_an_opening_only_the_choice_is_scored(words):
    encoder, row = Encoder(words, 200), Choice("Why?", ["the", "cold and rude"], 0)
    case = Empathy(opening="Answer:").prepare(row, encoder)
    assert [words.decode(each.labels) for each in case.examples] == [" the", " cold and rude"]
    (prompt,) = {words.decode(each.prompt) for each in case.examples}
    assert prompt.endswith("assistant\nAnswer:")


@pytest.mark.slow
def test_agents_get_a_run_each_with_their_own_weights_and_data_and_one_cache(config):
    data = tiny.write_rows([learnable("ethics", number) for number in range(30)], "skill.jsonl")
    config["trainer"]["modules"] = {"ethics": {}, "empathy": {}}
    config["trainer"]["agents"] = {
        "judge": {"modules": {"ethics": {"weight": 2, "data": data}, "empathy": 0}},
        "friend": {"modules": {"ethics": 0}},
    }
    Path("agents.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    assert invoke("distill", "agents", "agents.yaml", "--out", "all").exit_code == 0

    judge, friend = rlkernel.RunDirectory("all/judge"), rlkernel.RunDirectory("all/friend")
    kl, ethics, total = (
        tiny.metric(judge, f"losses/{n}")[0] for n in ("forward_kl", "ethics", "total")
    )
    assert total == pytest.approx(kl + 2 * ethics)
    assert "losses/ethics" not in friend.metrics()
    assert [len(tiny.events(run, "load_teacher")) for run in (judge, friend)] == [1, 0]
    assert "skill.jsonl" in json.dumps(tiny.events(judge, "rows"))

    assert invoke("distill", "agents", "agents.yaml", "--out", "all").exit_code == 0
    changed = invoke("distill", "agents", "agents.yaml", "seed=1", "--out", "all")
    assert (changed.exit_code, "another config" in changed.stderr) == (2, True)
