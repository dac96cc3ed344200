"""Judging, predicting and chatting with tool calls, mostly on scripted replies."""

import json
from pathlib import Path

import pytest

import rlkernel
import rlkernel_distill
from rlkernel_distill import LanguageModel, Record
from rlkernel_distill.data.prompts import Prompt
from tests.distill import spies, tiny
from tests.support import invoke

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("find", "order")]
DONE = {"role": "assistant", "content": "Done."}


def call(name, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


def calling(*calls):
    return {"role": "assistant", "content": "", "tool_calls": list(calls)}


def spelt(name, **arguments):
    return f"<tool_call>{json.dumps(call(name, **arguments)['function'])}</tool_call>"


def messages(number):
    return [
        {"role": "user", "content": f"Restock bin {number}"},
        calling(call("find", bin=number)),
        {"role": "tool", "content": "jars"},
        calling(call("order", item="jars", count=2)),
        {"role": "tool", "content": "ok"},
        DONE,
    ]


def row(number, **fields):
    split = "train" if number < 4 else "validation" if number == 4 else "test"
    return {"messages": messages(number), "tools": TOOLS, "split": split} | fields


def perfect(number, step):
    return [spelt("find", bin=number), spelt("order", count=2.0, item="jars"), "Done."][step]


@pytest.fixture
def script(monkeypatch):
    """Have every model reply by a function of the bin and of how many results it has had."""

    def use(reply):
        def answer(prompt):
            _, found, asked = prompt.rpartition("Restock bin ")
            if not found:  # A general question, of the check for forgetting.
                return ""
            seen.append(prompt)
            return reply(int(asked[0]), asked.count("<|start|>assistant") - 1)

        def generate(self, prompts, *_):
            words = self.encoder.tokenizer
            replies = [answer(words.decode(prompt)) for prompt in prompts]
            return [tuple(words(text + "<|end|>").input_ids) for text in replies]

        seen = []
        monkeypatch.setattr(LanguageModel, "generate", generate)
        return seen

    return use


@pytest.fixture
def sft(config):
    rows = tiny.write_rows(map(row, range(9)))
    trainer = config["trainer"] | {"teacher": None, "data": rows, "max_new_tokens": 8}
    return config | {"trainer": trainer, "stop": {"updates": 1}}


def lines(file):
    return [json.loads(line) for line in Path(file).read_text("utf-8").splitlines()]


def trained(run):
    return {each.measure: each for each in run.results() if each.system == "trained"}


def test_plain_fine_tuning_ends_with_call_accuracy_beside_untrained_and_few_shot(sft):
    run = tiny.train(sft, max_length=512)
    table = tiny.results(run)
    assert run.results()[0].measure == "call accuracy"
    for measure in ("call accuracy", "call name accuracy", "no-call accuracy"):
        assert {(system, measure) for system in ("untrained", "few-shot", "trained")} <= {*table}
    assert ("trained", "loss") in table


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (perfect, [1, 1, 1, 1, 1]),
        (lambda *_: "", [0, 0, 1, 0, 0]),
        (lambda *_: "Done.", [0, 0, 1, 1 / 3, 1 / 3]),
        (lambda *_: spelt("order", item="jars", count="2"), [0, 1 / 2, 0, 0, (0.1 + 0.75) / 3]),
        (lambda *at: perfect(*at) + "<tool_call>{", [0, 0, 0, 0, 1 / 3]),
        (lambda *at: perfect(*at) + spelt("find"), [0, 0, 0, 0, 1 / 3]),
    ],
    ids=["perfect", "empty", "only words", "one call always", "malformed", "surplus"],
)
def test_every_decision_is_scored_by_its_calls(sft, script, reply, expected):
    script(reply)
    run = tiny.train(sft, {"rewards.exact_match": {}, "rewards.similarity": {}})
    measures = ["call accuracy", "call name accuracy", "no-call accuracy"]
    measures += ["reward exact_match", "reward similarity"]
    assert [trained(run)[each].value for each in measures] == pytest.approx(expected)
    assert tiny.metric(run, "validation/score")[-1] == pytest.approx(sum(expected[3:]))


def test_intervals_take_a_conversations_decisions_together(sft, script):
    script(lambda number, step: perfect(number, step) if number % 2 else "No.")
    run = tiny.train(sft, {"rewards.exact_match": {}})
    for measure in ("call accuracy", "exact match"):
        result = trained(run)[measure]  # Wilson's interval for two of four.
        assert (result.low, result.value, result.high) == pytest.approx((0.15, 0.5, 0.85), abs=1e-3)
    result = trained(run)["reward exact_match"]  # 1 resample in 16 has none right.
    assert (result.low, result.value, result.high) == (0, 0.5, 1)


def test_wrong_calls_come_first_in_the_answers_beside_the_rows_own(sft, script):
    script(lambda *at: spelt("find", bin=0) if at == (7, 0) else perfect(*at))
    tiny.train(sft)
    worst, *others = lines("run/artifacts/answers.jsonl")
    assert (worst["tool_calls"], len(others)) == ([call("find", bin=0)], 11)
    assert worst["reference_calls"] == [call("find", bin=7)]


def test_a_decision_that_was_trained_on_is_not_tested(sft, script):
    script(perfect)
    alike = row(0, split="test")
    alike["messages"][2]["content"] = "pots"
    tiny.train(sft, data=tiny.write_rows([row(0), row(1), alike]))
    assert sorted(len(each["prompt"]) for each in lines("run/artifacts/answers.jsonl")) == [3, 5]


def test_calls_that_a_row_spells_out_in_text_are_its_reference(sft, script):
    script(perfect)
    rows = [row(n, messages=[messages(n)[0], DONE | {"content": perfect(n, 0)}]) for n in range(9)]
    assert trained(tiny.train(sft, data=tiny.write_rows(rows)))["call accuracy"].value == 1


def test_few_shot_shows_the_whole_conversations_that_fit_after_the_tools(sft, script):
    seen = script(perfect)
    tiny.train(sft, max_length=700)
    shots = {text.count("Done.") for text in seen}
    assert 0 < max(shots) < 3
    assert all("order" in text.partition("Restock")[0] for text in seen)


@pytest.mark.parametrize(
    ("fields", "histories"),
    [
        ({"messages": messages(1)}, [1, 3, 5]),
        ({"messages": messages(1)[:4]}, [1, 3]),
        ({"messages": messages(1)[:3]}, [1, 3]),
        ({"prompt": messages(1)[:1], "completion": messages(1)[1:]}, [1, 3, 5]),
        ({"prompt": messages(1)[:3], "completion": messages(1)[3:]}, [3, 5]),
        ({"messages": [m | {"weight": int(m == DONE)} for m in messages(1)]}, [5]),
        ({"messages": [messages(1)[0], DONE] * 2}, [3]),
    ],
    ids=["whole", "ends in a call", "open", "completion", "prompt", "weights", "no tools"],
)
def test_the_decisions_of_a_row_are_the_messages_that_it_would_train(fields, histories):
    decisions = Prompt.read(Record("row", fields)).decisions
    assert [len(each.conversation.messages) for each in decisions] == histories


def test_grpo_samples_a_group_at_each_decision_and_trl_rewards_get_calls(grpo, script):
    script(perfect)
    Path("trl.py").write_text(
        "def score(completions, reference_calls, **_):\n"
        "    made = [each.get('tool_calls', []) for (each,) in completions]\n"
        "    return [float(a == b) for a, b in zip(made, reference_calls)]"
    )
    changes = {"rewards.trl.use": "trl.py:score", "rewards.notes": spies.use("vowels")}
    changes |= {"stop.updates": 1, "evaluate": False}
    run = tiny.train(grpo, changes, data=tiny.write_rows(map(row, range(9))), batch_size=1)
    sampled = next(note for note in spies.notes() if note["step"] == 1)
    assert [len(prompt) for prompt in sampled["prompts"]] == [1] * 4 + [3] * 4 + [5] * 4
    assert tiny.metric(run, "rewards/trl") == tiny.metric(run, "rewards/task") == [1]


def test_calls_that_cannot_be_read_refuse_rewards_but_not_fine_tuning(sft, grpo):
    odd = "{% for c in m.tool_calls or [] %}do {{ c.function | tojson }}{% endfor %}"
    words = tiny.tokenizer(tiny.CHATML.replace("<|end|>", odd + "<|end|>"))
    student = tiny.save_model("odd", words=words)
    for job in (grpo, sft | {"rewards": {"exact_match": {}}}):
        with pytest.raises(rlkernel.InputError, match="cannot be read back"):
            tiny.train(job, student=student, data=sft["trainer"]["data"])
    run = tiny.train(sft, student=student)
    assert "call accuracy" not in trained(run)
    assert "no call accuracy" in tiny.events(run, "unread_calls")[0]["message"]


def test_predict_gives_calls_and_offers_the_runs_tools(sft, script):
    tiny.train(sft, {"evaluate": False})
    script(perfect)
    rows = [{"prompt": "Restock bin 3"}, row(5)]
    rlkernel_distill.predict("run", tiny.write_rows(rows, "q.jsonl"), out="a.jsonl")
    assert [(each["prediction"], each["predicted_tool_calls"]) for each in lines("a.jsonl")] == [
        ("", [call("find", bin=3)]),
        ("Done.", []),
    ]


def test_chat_shows_calls_and_takes_their_results_though_the_rows_are_gone(sft, script):
    tiny.train(sft, {"evaluate": False})
    Path("rows.jsonl").unlink()
    seen = script(perfect)
    said = ["Restock bin 3", "jugs", "ok", "Restock bin 4"]
    done = invoke("distill", "chat", "run", *(f"--prompt={text}" for text in said))
    assert done.stdout.splitlines() == [
        'call: find {"bin": 3}',
        'call: order {"count": 2.0, "item": "jars"}',
        "Done.",
        'call: find {"bin": 4}',
    ]
    assert "result of find: jugs" in done.stderr
    assert "tool\njugs" in seen[-1]
    assert "order" in seen[0]


def test_chat_takes_other_tools_and_has_none_if_the_rows_differed(sft, script):
    rows = [row(0), row(1, tools=TOOLS[:1]), row(2)]
    tiny.train(sft, {"evaluate": False}, data=tiny.write_rows(rows))
    script(perfect)
    with rlkernel_distill.chat("run") as chat:
        assert (chat.say("Restock bin 1"), chat.tool_calls()) == (perfect(1, 0), [])
    Path("tools.json").write_text(json.dumps(TOOLS))
    with rlkernel_distill.chat("run", tools="tools.json") as chat:
        assert (chat.say("Restock bin 1"), chat.tool_calls()) == ("", [call("find", bin=1)])
        with pytest.raises(rlkernel.InputError, match="which made 1"):
            chat.give_results(["a", "b"])
    Path("tools.json").write_text("[1]")
    assert "JSON schemas" in invoke("distill", "chat", "run", "--tools=tools.json").stderr
