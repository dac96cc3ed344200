"""The loop of an episode, with a script in place of a model."""

import json

import pytest

import rlkernel
from rlkernel_distill import Example
from rlkernel_distill.data.encoding import as_conversation
from rlkernel_distill.data.prompts import Prompt
from rlkernel_distill.episodes.environment import Environment, as_text
from rlkernel_distill.episodes.episode import End, Episode, Turn, play
from rlkernel_distill.episodes.house import House
from rlkernel_distill.episodes.search import Outcome
from tests.distill import tiny
from tests.distill.episodes.doors import Doors, Game, call, calling
from tools import house_rows

DONE = {"role": "assistant", "content": "Done."}


def played(factory, *scripts, max_turns=4):
    episodes = []
    for number in range(len(scripts)):
        environment = Environment.of(factory(), [])
        environment.reset({"colour": "red"})
        prompt = Prompt(as_conversation("Go."), None, {})
        episodes.append(Episode(number, "", prompt, environment))

    def player(playing):
        turns = (scripts[each.number][len(each.turns)] for each in playing)
        return [turn if isinstance(turn, Turn) else Turn(turn) for turn in turns]

    play(episodes, player, max_turns)
    return episodes


def results(episode):
    return [each["content"] for each in episode.messages if each["role"] == "tool"]


def test_each_episode_ends_for_a_named_reason():
    left = calling(call("go", way="left"))
    cut_off = Turn(left, End.MAX_NEW_TOKENS)
    up, down = calling(call("go", way="up")), calling(call("go", way="down"))
    scripts = [left, DONE], [left] * 4, [cut_off], [Turn(end=End.MAX_LENGTH)], [down, up, up, left]
    episodes = played(Doors, *scripts)
    assert [each.end for each in episodes] == [
        "answered",
        "max_turns",
        "max_new_tokens",
        "max_length",
        "repeated_error",
    ]
    assert len(episodes[-1].turns) == 3
    assert [len(each.environment.instance.opened) for each in episodes] == [1, 4, 0, 0, 0]


def test_in_a_game_with_no_end_a_higher_reward_is_an_improvement():
    left = calling(call("go", way="left"))
    endless, other, answered = played(Doors, [left] * 4, [left] * 4, [DONE])
    better = Outcome(endless, 8, succeeded=True)
    assert better.improves_on(Outcome(other, 4, succeeded=True))
    assert not better.improves_on(Outcome(other, 8, succeeded=True))
    assert not better.improves_on(Outcome(answered, 0, succeeded=False))


def test_a_failed_call_goes_back_to_the_model_and_the_episode_goes_on():
    bad = calling(call("go", way="up"), call("reset", colour="blue"), call("go", door=1))
    (episode,) = played(Doors, [bad, calling(call("go", way="left")), DONE])
    *errors, last = results(episode)
    expected = ["no door is up", "there is no tool called reset", "unexpected keyword argument"]
    for error, words in zip(errors, expected, strict=True):
        assert words in json.loads(error)["error"]
    assert (last, episode.errors, episode.environment.instance.get_reward()) == ("ok", 3, 1)
    weights = [each.get("weight") for each in episode.as_row()["messages"] if "tool_calls" in each]
    assert weights == [0, None]


def test_async_tools_wait_side_by_side_and_an_environment_can_end_its_episode():
    meet, resign = call("meet"), call("resign")
    first, second = played(Game, [calling(meet, resign, meet)], [calling(meet, call("trip")), DONE])
    assert (first.end, first.environment.instance.log) == (End.DONE, ["meet", "resign"])
    assert results(second) == ['{"met": true, "where": "café"}', '{"error": "KeyError()"}']


def test_only_the_models_own_tokens_are_supervised():
    wrong, right = calling(call("go", way="up")), calling(call("go", way="left"))
    script = [
        Turn(wrong, example=Example.of_reply((1, 2), (3,))),
        Turn(right, example=Example.of_reply((1, 2, 3, 4), (5, 6))),
        Turn(DONE, example=Example.of_reply((1, 9, 9), (7,))),  # The template rewrote the past.
    ]
    (episode,) = played(Doors, script)
    assert [each.labels for each in episode.examples()] == [(3, 5, 6), (7,)]
    assert [each.labels for each in episode.examples(sound_only=True)] == [(5, 6), (7,)]
    assert episode.transcript.splitlines()[2:] == ["go(way='left')", "→ ok", "Done."]


@pytest.mark.parametrize(
    ("result", "text"),
    [
        (None, "None"),
        ([], "[]"),
        ([{"type": "text", "text": "a"}, {"type": "text", "text": "b"}], "ab"),
        ([{"type": "light", "text": "on"}], '[{"type": "light", "text": "on"}]'),
    ],
)
def test_a_result_becomes_text(result, text):
    assert as_text(result) == text


def test_an_image_is_refused():
    with pytest.raises(rlkernel.InputError, match="only text"):
        as_text([{"type": "image", "image": object()}])


def test_the_shipped_task_is_what_its_script_makes_and_tests_on_unseen_values():
    rows, examples = house_rows.generated(House(), house_rows.job, house_rows.JOBS)
    for name, made in ("house.jsonl", rows), ("house-examples.jsonl", examples):
        assert list(map(json.loads, (tiny.SAMPLES / name).read_bytes().splitlines())) == made
    for values in house_rows.ROOMS, house_rows.NAMES, house_rows.DEGREES:
        every = [value for split in values.values() for value in split]
        assert len(set(every)) == len(every)
