"""Varying the worked conversations, and choosing some for a prompt."""

import numpy as np
import pytest

from rlkernel_distill import Encoder, Record
from rlkernel_distill.checks.probe import questions
from rlkernel_distill.data import conversations
from rlkernel_distill.episodes.examples import Worked, most_varied
from rlkernel_distill.episodes.rehearsal import QUESTIONS
from rlkernel_distill.episodes.substitution import Substitution
from tests.distill.episodes.doors import call, calling

TOOLS = [{"type": "function", "function": {"name": "go", "description": "Go to a room."}}]


def conversation(asked, *calls, system=()):
    messages = [*system, {"role": "user", "content": asked}]
    for each, result in calls:
        messages += [calling(each), {"role": "tool", "content": result}]
    messages.append({"role": "assistant", "content": "Done."})
    return conversations.read(Record("", {"messages": messages, "tools": TOOLS}))


@pytest.fixture
def varied(words):
    encoder = Encoder(words, 1024)

    def varied(given):
        worked = Worked(given, encoder.examples(given))
        changed = Substitution(encoder).apply(worked, np.random.default_rng(0))
        assert changed.examples == encoder.examples(changed.conversation)
        return changed.conversation.messages

    return varied


def arguments(message):
    return message["tool_calls"][0]["function"]["arguments"]


def test_a_copied_value_is_changed_throughout_and_keeps_its_case(varied):
    first = call("go", way="sewing room", speed="fast"), "Try the pantry. Sewing is over."
    given = conversation("Go to the sewing room.", first, (call("go", way="pantry"), "ok"))
    asked, one, result, two, *rest = varied(given)
    word, room = arguments(one)["way"].split()
    other = arguments(two)["way"]
    assert not {word, other} & {"sewing", "pantry"}
    assert (room, arguments(one)["speed"]) == ("room", "fast")
    assert asked["content"] == f"Go to the {word} room."
    assert result["content"] == f"Try the {other}. {word.title()} is over."
    assert rest == given.messages[-2:]


def test_a_value_that_the_system_message_lists_stays(varied):
    system = [{"role": "system", "content": "There is a Pantry."}]
    given = conversation("To the pantry.", (call("go", way="pantry"), "ok"), system=system)
    assert varied(given) == given.messages


def test_the_first_examples_of_a_prompt_show_every_tool():
    look, go, wait = ((call(name), "ok") for name in ("look", "go", "wait"))
    examples = [conversation("Go.", *calls) for calls in [[go] * 3, [look, go], [go], [wait]]]
    assert list(map(examples.index, most_varied(examples))) == [1, 3, 2, 0]


def test_no_rehearsed_question_is_in_the_probe():
    assert {each.question for each in questions()}.isdisjoint(QUESTIONS)
