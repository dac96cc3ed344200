"""Rows and rewards as they are written for TRL. The files in ``inputs`` are model-written."""

import json
from pathlib import Path

import pytest

import rlkernel
import rlkernel_distill
from rlkernel_distill import Encoder, Record
from rlkernel_distill.data import conversations
from rlkernel_distill.data.prompts import Prompt
from tests.distill import spies, tiny
from tests.distill.data.test_rows import NOTES, encode

INPUTS = Path(__file__).parents[1] / "inputs"
ALL_ROWS = {"validation_share": 0, "test_share": 0}
ASKED = "<|start|>user\nWhat is 0 plus 2?<|end|>\n<|start|>assistant\n"
TRIMMING = tiny.CHATML.replace("m.content", "m.content | trim")


def begun(prefill="The sum is", **fields):
    turns = {"user": "What is 0 plus 2?", "assistant": prefill}
    return {"prompt": [{"role": role, "content": text} for role, text in turns.items()], **fields}


def cases(run):
    with rlkernel.load(run, trust=True) as trainer:
        task = trainer.tasks[-1]
        return task.cases(task.dataset.rows.train)


def prefer(config, data, **options):
    options = {"algorithm": "dpo", "teacher": None, "data": str(data)} | ALL_ROWS | options
    return tiny.train(config | {"losses": {}}, {"stop.updates": 1}, **options)


@pytest.mark.parametrize("algorithm", ["dpo", "simpo"])
def test_both_replies_of_a_long_pair_follow_the_same_cut_of_the_prompt(config, algorithm):
    run = prefer(config, INPUTS / "long-pair.jsonl", algorithm=algorithm, max_length=96)
    ((chosen, rejected),) = (case.examples for case in cases(run))
    assert chosen.prompt == rejected.prompt
    assert len(rejected.tokens) == 96
    assert chosen.labels[-1] == rejected.labels[-1] == 0


@pytest.mark.slow
def test_a_modules_choices_follow_the_same_cut_of_the_prompt(config):
    row = {"prompt": "la " * 60, "choices": ["No.", "Yes, by all means."], "answer": 1}
    module = {"trainer.modules.empathy.data": tiny.write_rows([row], "a.jsonl"), "stop.updates": 1}
    ((no, yes),) = (case.examples for case in cases(tiny.train(config, module, max_length=32)))
    assert len(no.labels) != len(yes.labels)
    assert no.prompt == yes.prompt


@pytest.mark.slow
def test_grpo_goes_on_from_a_prefill_and_takes_the_answer_from_its_column(grpo, words):
    Path("seen.py").write_text(
        "def score(batch):\n"
        "    assert {prompt[-1]['content'] for prompt in batch.prompts} == {'The sum is'}\n"
        "    assert list(batch.answers) == batch.columns['answer']\n"
        "    return batch.work\n"
    )
    run = tiny.train(grpo, {"rewards.task.use": "seen.py:score"}, data=INPUTS / "prefill.jsonl")
    prompts = [words.decode(case.examples[0].prompt) for case in cases(run)]
    assert [text.rpartition("<|start|>")[2] for text in prompts] == ["assistant\nThe sum is"] * 2
    assert rlkernel_distill.predict(run, INPUTS / "prefill.jsonl", out="a.jsonl") == 4


@pytest.mark.parametrize("template", [tiny.CHATML, TRIMMING], ids=["plain", "trimming"])
@pytest.mark.parametrize(
    ("prefill", "rest"), [("It is", " 2."), ("It is ", "2."), ('{"a', '": 2}')]
)
def test_a_prefill_is_given_and_only_the_rest_is_trained(template, prefill, rest):
    words, row = tiny.tokenizer(template), begun(prefill, completion=rest)
    assert encode(words, row) == [(f"{ASKED}{prefill}{rest}<|end|>", f"{rest}<|end|>")]
    prompt = Prompt.read(Record("row", row)).conversation
    assert words.decode(Encoder(words, 200).prompt(prompt, 8)) == ASKED + prefill


def test_both_replies_of_a_pair_go_on_from_its_prefill(config, words):
    (case,) = cases(prefer(config, tiny.write_rows([begun(chosen=" 2.", rejected=" 9.")])))
    assert {words.decode(each.prompt) for each in case.examples} == {ASKED + "The sum is"}
    assert [words.decode(each.labels) for each in case.examples] == [" 2.<|end|>", " 9.<|end|>"]


def test_a_worked_example_begins_with_its_prefill():
    prompt = Prompt.read(Record("row", begun(answer="2")))
    few_shot = prompt.conversation.after([prompt.worked])
    assert (few_shot.messages[1]["content"], few_shot.prefill) == ("The sum is 2", "The sum is")


@pytest.mark.parametrize(
    ("options", "problem"), [({}, "no answer"), ({"teacher_writes": "missing"}, "whole answers")]
)
def test_a_prefill_is_never_trained_as_a_whole_answer(config, options, problem):
    with pytest.raises(rlkernel.InputError, match=f"line 1: .*{problem}"):
        tiny.train(config, data=tiny.write_rows([begun()]), **options)


@pytest.mark.slow
def test_questions_and_answers_train(config, grpo, words):
    file = INPUTS / "question-answer.jsonl"
    tiny.train(config, NOTES, data=file, **ALL_ROWS)
    answers = [json.loads(line)["answer"] for line in file.read_text().splitlines()]
    trained = words.decode([label for note in spies.notes() for label in note["labels"]])
    assert sorted(trained.split("<|end|>")[:-1]) == answers
    tiny.train(grpo, out="grpo", data=file)
    assert json.loads(Path("grpo/artifacts/answers.jsonl").read_text())["answer"] in answers


@pytest.mark.parametrize(
    "row",
    [
        {"Question": "Q", "Answer": "A"},
        {"prompt": "Q", "answer": "A"},
        {"query": "Q", "response": "A"},
        {"problem": "Q", "solution": "A", "answer": "7"},
    ],
)
def test_other_names_for_a_question_and_its_answer(row):
    conversation = conversations.read(Record("row", row), learn_reference=True)
    assert [message["content"] for message in conversation.messages] == ["Q", "A"]


def test_pairs_of_transcripts_train_on_their_last_replies(config, words):
    chosen, rejected = cases(prefer(config, INPUTS / "transcript-pairs.jsonl"))[0].examples
    asked = "<|start|>user\nName the number 0.<|end|>\n<|start|>assistant\n"
    assert words.decode(chosen.tokens) == asked + "It is 0.<|end|>"
    assert words.decode(rejected.tokens) == asked + "No.<|end|>"


@pytest.mark.parametrize("gap", ["\n\n", "\n", "\r\n\r\n"])
def test_a_transcript_keeps_its_earlier_turns_and_all_of_each_reply(gap):
    start = gap.join(["Human: A", "Assistant: B", "Human: C", "Assistant: "])
    replies = [f"Yes.{gap}Assistant: Truly.", ""]
    row = {"chosen": start + replies[0], "rejected": start}
    prompt, found = conversations.read_preference(Record("row", row))
    assert [(each["role"], each["content"]) for each in prompt.messages] == [
        ("user", "A"),
        ("assistant", "B"),
        ("user", "C"),
    ]
    assert found == replies


@pytest.mark.parametrize(
    "texts",
    [("Yes.", "No."), ("Human: A\nAssistant: B", "Human: C\nAssistant: B")],
)
def test_a_pair_with_no_shared_prompt_is_refused(texts):
    row = dict(zip(["chosen", "rejected"], texts, strict=True))
    with pytest.raises(rlkernel.InputError, match="a pair needs `prompt`"):
        conversations.read_preference(Record("row", row))


@pytest.mark.parametrize("name", ["half_precision", "some_nan", "keeps_a_client"])
def test_a_reward_that_trl_accepts_trains(grpo, name):
    reward = {"rewards.task.use": f"{INPUTS / 'trl_rewards.py'}:{name}"}
    run = tiny.train(grpo, reward, data=INPUTS / "sums.jsonl")
    assert len(tiny.metric(run, "rewards/task")) == 3
    assert max(tiny.metric(run, "grad_norm")) > 0
    assert tiny.results(run)["trained", "reward task"].value > 0
