"""Keeping, of many levels, those whose solutions are least alike."""

import itertools
from pathlib import Path

import attrs
import pytest

import rlkernel
import rlkernel_pcgrl
from rlkernel_pcgrl.generation.selection import most_varied


def checked(game, *drawings):
    Path("levels.txt").write_text("//".join(drawings).replace("/", "\n"))
    return list(rlkernel_pcgrl.check("levels.txt", game))


@pytest.mark.parametrize(
    ("game", "first", "mirrored", "other"),
    [
        ("zelda", "P..K/###./D...", "K..P/.###/...D", "P#.D/.#.#/..K."),
        ("binary", "#.../#.../#...", "...#/...#/...#", "####/..../...."),
        ("sokoban", "######/#@$ .#/######", "###/#.#/#$#/#@#/###", "#####/#@  #/# $ #/# . #/#####"),
    ],
)
def test_a_mirror_image_is_passed_over_for_a_level_that_plays_differently(
    game, first, mirrored, other
):
    levels = checked(game, first, mirrored, other)
    assert all(level.playable for level in levels)
    assert most_varied([levels], [2]) == [[levels[0], levels[2]]]
    again = attrs.evolve(levels[0])
    assert most_varied([levels, [], [again]], [1, 1, 1]) == [[levels[0]], [], [again]]


@pytest.mark.slow
def test_oversampling_keeps_a_curve_and_lowers_the_overlap_of_routes():
    def overlap(levels):
        steps = [[tuple(step) for step in itertools.pairwise(e.route.tolist())] for e in levels]
        pairs = itertools.combinations(steps, 2)
        return sum(sum(step in second for step in first) ** 2 for first, second in pairs)

    request = {"size": (6, 5), "targets": {"path-length": (10, 12)}}
    plain, varied = (
        rlkernel_pcgrl.generate_by_search("zelda", 9, oversample=times, **request)
        for times in (1, 8)
    )
    assert [level.stats["path-length"] for level in varied] == [10] * 3 + [11] * 3 + [12] * 3
    assert overlap(varied) < overlap(plain)


def test_raw_levels_cannot_be_oversampled():
    with pytest.raises(rlkernel.InputError, match="raw"):
        rlkernel_pcgrl.generate_by_search("zelda", 2, raw=True, oversample=2)
