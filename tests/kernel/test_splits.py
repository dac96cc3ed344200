from hypothesis import given
from hypothesis import strategies as st

import rlkernel


def parts(names, *shares):
    return [{names[index] for index in part} for part in rlkernel.hold_out(names, *shares)]


@given(st.lists(st.text(max_size=2)), st.floats(0, 0.5), st.floats(0, 0.5))
def test_each_name_falls_on_one_side_whatever_the_order_and_one_is_left(names, first, second):
    shares = (first, 3), (second, 3)
    sides = parts(names, *shares)
    assert sides == parts(names[::-1], *shares)
    assert sorted(name for side in sides for name in side) == sorted(set(names))
    assert bool(sides[-1]) == bool(names)


def test_a_part_takes_its_share_of_the_distinct_names_within_its_bounds():
    names = [str(number % 100) for number in range(300)]
    sides = parts(names, (0.2, 50), (0.2, 5), (0.001, 5), (0, 5))
    assert [len(side) for side in sides] == [20, 5, 1, 0, 74]
