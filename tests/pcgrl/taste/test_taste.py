"""Learning a taste from marks, and making levels by it."""

import json
from pathlib import Path

import numpy as np
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.formats import jsonl
from rlkernel_pcgrl.generation.selection import best_liked
from rlkernel_pcgrl.loading.games import find_game
from rlkernel_pcgrl.taste.features import features_of, measure
from rlkernel_pcgrl.taste.marks import read_marks
from tests.support import ROOT, invoke

GAMES = ROOT / "plugins/pcgrl/rlkernel_pcgrl/games"
KEY = 3


def write_marks(levels, marks, file="marks.jsonl"):
    rows = map(json.loads, jsonl.encode(levels).splitlines())
    fields = [each if isinstance(each, dict) else {"liked": bool(each)} for each in marks]
    lines = [json.dumps(row | each) + "\n" for row, each in zip(rows, fields, strict=True)]
    Path(file).write_text("".join(lines))
    return file


def key_columns(levels):
    return np.array([np.nonzero(level.map == KEY)[1][0] for level in levels])


@pytest.fixture(scope="module")
def usual():
    return rlkernel_pcgrl.generate_by_search("zelda", 40)


@pytest.fixture
def marks(usual):
    """A taste for keys on the left, with one slip in ten."""
    return write_marks(usual, (key_columns(usual) < 5) ^ (np.arange(40) % 10 == 0))


def test_generate_says_what_it_learnt_and_makes_verified_levels_of_that_kind(marks, usual):
    flags = ["--game", "zelda", "--taste", marks, "-n", "8", "--seed", "1", "--out", "new.jsonl"]
    result = invoke("pcgrl", "generate", *flags)
    assert "Learnt from 40 marks: key on the left" in result.stderr
    levels = list(rlkernel_pcgrl.check("new.jsonl", "zelda"))
    assert [level.meets_every_goal for level in levels] == [True] * 8
    assert key_columns(levels).max() < 3 < key_columns(usual).mean()


def test_polishing_keeps_the_sketch_the_targets_and_the_record_of_edits(marks):
    Path("sketch.txt").write_text("??????????K\n" + "???????????\n" * 6)
    asked = {"sketch": "sketch.txt", "targets": {"path-length": (20, 21)}}
    levels = rlkernel_pcgrl.generate_by_search("zelda", 2, taste=marks, **asked)
    assert [level.stats["path-length"] for level in levels] == [20, 21]
    assert key_columns(levels).tolist() == [10, 10]
    assert all((level.after(len(level.edits)) == level.map).all() for level in levels)


@pytest.mark.slow
def test_any_number_of_jobs_gives_the_same_levels(marks):
    one, two = (rlkernel_pcgrl.generate_by_search("zelda", 3, taste=marks, jobs=n) for n in (1, 2))
    assert jsonl.encode(one) == jsonl.encode(two)


def test_a_trained_policy_has_its_levels_chosen_by_the_taste(marks, zelda_run):
    plain, chosen = (rlkernel_pcgrl.generate(zelda_run.path, 16, taste=e) for e in ([], [marks]))
    assert key_columns(chosen).mean() < key_columns(plain).mean() - 2


def test_marks_at_random_are_seldom_called_a_taste(usual):
    rng = np.random.default_rng(0)
    files = (write_marks(usual, rng.random(40) < 0.5) for _ in range(8))
    summaries = [rlkernel_pcgrl.learn_taste("zelda", file).summary for file in files]
    assert sum("no better than chance" in each for each in summaries) >= 7


def test_a_copy_of_a_chosen_level_gives_way_to_one_that_scores_less(marks, usual):
    taste = rlkernel_pcgrl.learn_taste("zelda", marks)
    best, second = (usual[n] for n in np.argsort(-taste.score([e.map for e in usual]))[:2])
    assert best_liked([[second, best, best]], [2], taste, 1) == [[best, second]]


def test_a_stored_taste_scores_levels_of_any_size_alike(marks, usual):
    taste = rlkernel_pcgrl.learn_taste("zelda", marks)
    stored = rlkernel_pcgrl.Taste.from_data(taste.game, json.loads(json.dumps(taste.to_data())))
    levels = [usual[0].map, np.ones((3, 4), np.int8), usual[1].map]
    assert stored.score(levels) == pytest.approx([taste.score([each])[0] for each in levels])


def test_giving_up_is_a_dislike_and_a_repeated_mark_counts_once(usual):
    rows = [{"gave_up": True}, {"gave_up": True, "liked": True}, {"note": "odd"}]
    files = [write_marks(usual[:3], rows), write_marks(usual[1:3], [True, False], "more.jsonl")]
    assert [mark.liked for mark in read_marks(files, usual[0].game)] == [False, True, False]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([True, False] * 4, "4 liked and 4 disliked levels, and a taste needs 10"),
        ([True] * 20, "20 liked and 0 disliked"),
        ([], "0 liked and 0 disliked"),
        ([True, {"liked": "yes"}], 'marks.jsonl, line 2: "liked" is true or false'),
        ([{"game": "sokoban"}], "line 1: this is a level of sokoban, not of zelda"),
        ([{"map": [[99]]}], "99 is no tile of this game"),
    ],
)
def test_bad_marks_are_refused_with_the_cause(usual, rows, problem):
    with pytest.raises(rlkernel.InputError, match=problem):
        rlkernel_pcgrl.learn_taste("zelda", write_marks(usual[: len(rows)], rows))


def test_marks_that_cancel_out_are_refused(usual):
    with pytest.raises(rlkernel.InputError, match="are alike"):
        rlkernel_pcgrl.learn_taste("zelda", write_marks(usual[:6] * 2, [True] * 6 + [False] * 6))


@pytest.mark.parametrize("flags", [["--out", "marks.jsonl", "--force"], ["--raw"]])
def test_the_marks_are_never_replaced_or_ignored(marks, flags):
    before = Path(marks).read_text()
    result = invoke("pcgrl", "generate", "--game", "zelda", "--taste", marks, "-n", "1", *flags)
    assert result.exit_code
    assert Path(marks).read_text() == before


def test_features_measure_what_they_say():
    Path("level.txt").write_text("P.K#\n##.#\nD..B\n")
    (level,) = rlkernel_pcgrl.check("level.txt", "zelda")
    expected = {
        "a longer route": 6,
        "a winding route": 2 / 6,
        "key on the right": 0.5,
        "key near the bottom": -1,
        "door far from player": 2,
        "door a long walk from player": 6,
        "bat/scorpion/spider far from the route": 1,
        "more dead ends": 3 / 7,
    }
    features = [features_of(level.game)[name] for name in expected]
    assert measure(level.game, features, [level.map])[0] == pytest.approx([*expected.values()])


@pytest.mark.slow
@pytest.mark.parametrize(
    "game",
    ["binary", "sokoban", "sokoban-large", ROOT / "examples/town/town.yaml"]
    + [GAMES / f"{name}.yaml" for name in ("crypt", "keep", "meadow")],
    ids=lambda game: Path(game).stem,
)
def test_every_kind_of_game_gets_a_pack_of_whole_levels_that_suit_the_taste(game):
    levels = rlkernel_pcgrl.generate_by_search(game, 12)
    floor = [np.isin(level.map, level.game.legend.passable).sum() for level in levels]
    marks = write_marks(levels, np.argsort(floor).argsort() >= 6)
    assert rlkernel_pcgrl.write_pack(game, "pack", 2, taste=marks, seed=1).whole_levels
    made = rlkernel_pcgrl.generate_from_pack("pack", game, 4)
    assert all(level.playable for level in made)
    taste = rlkernel_pcgrl.Taste.learn(find_game(game), [marks])
    assert taste.score([level.map for level in made]).mean() > 0
