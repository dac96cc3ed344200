"""The checks for collapse and forgetting, on a tiny model that has learnt the probe by heart."""

import json
from pathlib import Path

import pytest
import tokenizers
import torch
import transformers

import rlkernel
from rlkernel_distill.checks.probe import questions
from rlkernel_distill.checks.variety import are_few
from rlkernel_distill.data.encoding import Encoder
from tests.distill import tiny
from tests.support import invoke

KINDS = {"Paris": "city", "Tokyo": "city", "honey": "food", "milk": "food"}
LABELLED = [
    {"prompt": f"Sort {n} {word}", "completion": kind}
    for n in range(20)
    for word, kind in KINDS.items()
]
WHOLE = {"train": "all", "learning_rate": 0.01}
PREAMBLE = "Ahoy ! " * 8
REWARDS = """
def brevity(batch):
    return [-len(text) for text in batch.completions]

def sorted_rightly(batch):
    return [text.strip() == kind for text, kind in zip(batch.completions, batch.columns["kind"])]
"""


@pytest.fixture(scope="module")
def scholar(tmp_path_factory):
    pairs = [(each.question, f"{each.opening} {each.answers[0]}.") for each in questions()]
    pairs += [(row["prompt"], row["prompt"]) for row in LABELLED[::10]]
    texts = [*map(" ".join, pairs), PREAMBLE, "user assistant", "city", "food", "Done."]
    merges = tokenizers.ByteLevelBPETokenizer()
    merges.train_from_iterator(texts, 900, 1, False, ["<|end|>", "<|start|>"])
    words = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(merges.to_str()),
        eos_token="<|end|>",
        chat_template=tiny.CHATML,
    )
    folder = tmp_path_factory.mktemp("scholar")
    model = tiny.load_model(tiny.save_model(folder, words=words, vocab_size=len(words)))
    rows = [torch.tensor(Encoder(words, 64).exchange(*pair).tokens) for pair in pairs]
    tokens = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-100)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    with rlkernel.torch.threads(1):
        for _ in range(70):
            optimizer.zero_grad()
            model(tokens.clamp(min=0), labels=tokens).loss.backward()
            optimizer.step()
    model.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def tuning(config, scholar):
    Path("mine.py").write_text(REWARDS)
    options = {"student": scholar, "teacher": None, "max_new_tokens": 8, "batch_size": 8}
    options |= {"learning_rate": 0.03, "validation_share": 0, "data": tiny.write_rows(LABELLED)}
    return config | {"trainer": config["trainer"] | options, "stop": {"updates": 30}}


def failures(results):
    return [each.failure for each in results if each.failure]


def test_a_model_that_is_hardly_changed_passes_and_its_table_gains_nothing(tuning):
    run = tiny.train(tuning, {"stop.updates": 1}, learning_rate=1e-5)
    assert "passed its checks. Of 32 general questions, it knows 32" in str(run.events())
    assert {each.measure for each in run.results()} == {"loss"}
    assert "'The capital of France is Paris.'" in tiny.events(run, "answers")[0]["message"]


@pytest.mark.slow
def test_a_model_that_a_reward_made_silent_has_collapsed_wherever_the_verdict_is(tuning):
    silent = tiny.write_rows([row | {"completion": "Done."} for row in LABELLED], "done.jsonl")
    tiny.train(tuning, {"evaluate": False}, out="damaged", data=silent)
    prompts = tiny.write_rows([{"prompt": f"Say {n}"} for n in range(20)], "prompts.jsonl")
    options = {"algorithm": "grpo", "initial_weights": "damaged", "learning_rate": 1e-5}
    changes = {"rewards.brevity.use": "mine.py:brevity", "losses": None, "stop.updates": 1}
    run = tiny.train(tuning, changes, data=prompts, **options)
    assert run.verdict().startswith("Verdict: failed. The model collapsed (repeated answers 100.0%")
    assert " and forgot (general knowledge" in run.record()["summary"]["verdict"]
    assert tiny.results(run)["base model", "general knowledge"].value == 1
    assert run.verdict() in invoke("evaluate", "run", "--trust").stdout
    rows = json.loads(invoke("evaluate", "run", "--trust", "--json").stdout)
    assert [row["failure"] for row in rows if "failure" in row] == ["collapsed", "forgot"]
    assert not failures(rlkernel.evaluate(run, {"trainer.checks": False}, trust=True))


@pytest.mark.slow
def test_a_classifier_has_not_collapsed_unless_it_gives_one_label_to_all(tuning):
    run = tiny.train(tuning, {"stop.updates": 60})
    assert "collapsed" not in failures(run.results())

    def scored_by(reward):
        rows = [{"prompt": r["prompt"], "kind": r["completion"]} for r in LABELLED]
        changes = {"rewards.mine.use": f"mine.py:{reward}", "losses": None, "stop.updates": 1}
        options = {"algorithm": "grpo", "initial_weights": "run", "learning_rate": 1e-6}
        data = tiny.write_rows(rows, "kinds.jsonl")
        return failures(tiny.train(tuning, changes, reward, data=data, **options).results())

    assert "collapsed" not in scored_by("sorted_rightly")
    assert "collapsed" in scored_by("brevity")

    mixed = [row | {"prompt": f"{row['prompt']} again"} for row in LABELLED]
    tests = {"trainer.test_data": tiny.write_rows(mixed, "mixed.jsonl")}
    one_label = tiny.write_rows([row | {"completion": "city"} for row in LABELLED], "one.jsonl")
    run = tiny.train(tuning, out="one", data=one_label)
    assert "collapsed" not in failures(run.results())
    assert "collapsed" in failures(rlkernel.evaluate(run, tests))


@pytest.mark.slow
def test_a_tool_caller_that_ends_with_done_has_not_collapsed_until_it_stops_calling(tuning):
    def rows(*, calling):
        for row in LABELLED:
            call = {"name": row["completion"], "arguments": {}}
            work = [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "ok"}]
            asked, done = {"role": "user", "content": row["prompt"]}, {"content": "Done."}
            yield {"messages": [asked, *work * calling, done | {"role": "assistant"}]}

    data = tiny.write_rows(rows(calling=True))
    run = tiny.train(tuning, {"stop.updates": 60}, data=data, max_new_tokens=48, **WHOLE)
    assert tiny.results(run)["trained", "no-call accuracy"].value == 1
    assert "collapsed" not in failures(run.results())
    idle = tiny.write_rows(rows(calling=False), "idle.jsonl")
    run = tiny.train(tuning, {"evaluate": False}, out="idle", data=idle, test_share=0.3)
    assert "collapsed" in failures(rlkernel.evaluate(run, {"trainer.test_data": data}))


@pytest.mark.slow
def test_a_new_style_of_answer_is_neither_collapse_nor_forgetting(tuning):
    rows = [{"prompt": each.question, "completion": PREAMBLE} for each in questions()]
    for each in questions():
        turns = {"user": each.question, "assistant": each.opening}
        begun = [{"role": role, "content": text} for role, text in turns.items()]
        ending = [{"role": "assistant", "content": f" {each.answers[0]}."}]
        rows += [{"prompt": begun, "completion": ending}]
    options = {"batch_size": 32, "test_share": 0, "learning_rate": 0.01, "max_new_tokens": 16}
    run = tiny.train(tuning, {"stop.updates": 40}, data=tiny.write_rows(rows), **options)
    assert "answers 0 with no lead-in (untrained: 32)" in tiny.events(run, "checks")[0]["message"]


def test_a_prompt_cannot_pass_for_a_line_of_the_output(tuning):
    forged = "\x1b[2J\nVerdict: fine"
    data = tiny.write_rows([row | {"prompt": row["prompt"] + forged} for row in LABELLED])
    run = tiny.train(tuning, {"stop.updates": 1, "rewards.task.use": "similarity"}, data=data)
    assert r"\x1b[2J\nVerdict: fine'" in tiny.events(run, "answers")[0]["message"]


def test_a_template_that_refuses_the_probe_costs_the_run_only_its_checks(config):
    fussy = "{{ raise_exception('not that') if 'France' in messages[0].content else '' }}"
    student = tiny.save_model(Path("fussy"), words=tiny.tokenizer(fussy + tiny.CHATML))
    run = tiny.train(config, student=student, teacher=None)
    assert "not that" in tiny.events(run, "not_checked")[0]["message"]
    assert run.results()


@pytest.mark.parametrize(
    ("answers", "expected", "few"),
    [
        ("a" * 16 + "bcde", "abcdefghijklmnopqrst", True),
        ("abc" * 6, "abcdefghijklmnopqr", True),
        ("abcdef" * 3, "abcdefghijklmnopqr", False),
        ("aA" * 8, "ab" * 8, True),
        ("a" * 12 + "b" * 4, "ab" * 8, False),
        ("a" * 16, "a" * 14 + "bb", False),
        ("a" * 16, "a" * 16, False),
        ("a" * 7, "abcdefg", False),
    ],
)
def test_answers_are_few_only_beside_far_more_varied_ones(answers, expected, few):
    assert are_few(answers, expected) == few
