import re
import shutil
from pathlib import Path
from typing import ClassVar

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlkernel
from tests import toy
from tests.support import invoke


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


@attrs.define
class Splitter(toy.Climber):
    """A trainer that splits the lines of a file. ``NAME@MARK`` marks a line."""

    data: Path = Path()
    test_data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    initial_weights: Path | None = None
    test_share: float = 0.2
    stores_its_split: ClassVar = True
    contains: ClassVar = ()
    found: ClassVar = {}

    @rlkernel.hookimpl
    def make_trainer(self, run):
        cells = [line.partition("@") for line in self.data.read_text("utf-8").splitlines()]
        names = [cell[0] for cell in cells]
        tests = self.test_data.read_text("utf-8").splitlines() if self.test_data else None

        def former():
            test, validation, train = rlkernel.hold_out(names, (0.2, 99), (0.1, 99))
            return rlkernel.Splits(train, validation, test)

        shares = {"validation": (0.1, 99), "test": (self.test_share, 99)}
        marks = [cell[2] or None for cell in cells]
        if self.stores_its_split:
            split = run.split(
                "trainer.data",
                names,
                **shares,
                test_set=tests,
                marks=marks,
                contains=self.contains,
                former=former,
            )
        else:
            split, tests = former(), None
        self.found.update(
            train=[names[n] for n in split.train],
            validation=[names[n] for n in split.validation],
            test=[(tests or names)[n] for n in split.test],
        )
        return super().make_trainer(run)


NAMES = [f"case {number}" for number in range(100)]


def file_of(lines, name):
    Path(name).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return name


def train(lines, test=None, out="run", **options):
    options |= {"data": file_of(lines, f"{out}.txt")}
    options |= {"test_data": file_of(test, f"{out}-test.txt")} if test else {}
    config = toy.config(trainer={"use": Splitter, **options}, stop={"updates": 1})
    return rlkernel.run(config, out=out), dict(Splitter.found)


def opened(run, **overrides):
    with rlkernel.load(run, {f"trainer.{k}": v for k, v in overrides.items()}, trust=True):
        return dict(Splitter.found)


def sizes(found):
    return [len(part) for part in found.values()]


def test_names_that_differ_in_case_spacing_or_unicode_form_fall_on_one_side():
    forms = ["café {}", "CAFÉ {}", " café\t {} ", "cafe\u0301{}"]
    _, found = train([form.format(number) for form in forms for number in range(50)])
    numbers = [{re.search(r"\d+", name)[0] for name in part} for part in found.values()]
    assert [len(part) for part in numbers] == [35, 5, 10]
    assert sizes(found) == [140, 20, 40]


def test_distinct_names_are_drawn_as_hold_out_draws_them():
    _, found = train(NAMES)
    drawn = rlkernel.hold_out(NAMES, (0.2, 99), (0.1, 99))
    assert list(found.values()) == [[NAMES[n] for n in part] for part in drawn[::-1]]


def test_a_group_within_another_goes_with_it_and_is_never_tested_apart(monkeypatch):
    contains = [(name, [f"part of {name}", "greeting"]) for name in NAMES]
    monkeypatch.setattr(Splitter, "contains", contains)
    run, found = train([*NAMES, *(inner[0] for _, inner in contains), "greeting"])
    assert sizes(found) == [140, 20, 40]
    assert [len({name.removeprefix("part of ") for name in p}) for p in found.values()] == [
        70,
        10,
        20,
    ]
    assert opened(run) == found
    assert opened(run, test_data=file_of(["greeting", "new"], "later.txt"))["test"] == ["new"]


def test_a_test_set_is_kept_out_of_training_and_nothing_else_is_lost(capsys):
    run, found = train(NAMES, ["CASE 1", "case  2", "new"])
    assert sorted(found["train"] + found["validation"]) == sorted({*NAMES} - {"case 1", "case 2"})
    assert found["test"] == ["CASE 1", "case  2", "new"]
    assert "2 cases are left out of training" in capsys.readouterr().err
    assert run.test_sets()["trainer.data"][0] == 3


def test_marked_cases_keep_their_copies_out_of_training():
    _, found = train(["a@test", "A", "b@validation", "B", "a @validation", "c", "d"])
    assert {part: sorted(names) for part, names in found.items()} == {
        "train": ["c", "d"],
        "validation": ["b"],
        "test": ["a"],
    }


def test_data_that_is_all_in_the_test_set_is_refused():
    with pytest.raises(rlkernel.InputError, match="none is left to train on"):
        train(NAMES, NAMES)


@pytest.mark.parametrize(
    ("lines", "expected"), [("a", [1, 0, 0]), ("aAb", [3, 0, 0]), ("abc", [1, 1, 1])]
)
def test_too_few_groups_are_all_trained_on_and_that_is_said(lines, expected, capsys):
    assert sizes(train(lines, test_share=0.9)[1]) == expected
    assert ("nothing is held out" in capsys.readouterr().err) == (not expected[2])


def test_a_run_keeps_its_split_whatever_the_share_is_later():
    run, found = train(NAMES)
    assert opened(run, test_share=0.5) == found


def test_a_later_test_set_loses_what_the_run_has_seen(capsys):
    run, found = train(NAMES)
    later = [found["train"][0].upper(), found["validation"][0], found["test"][0], "new"]
    assert opened(run, test_data=file_of(later, "later.txt")) == found | {"test": later[2:]}
    assert "2 cases are left out of the test" in capsys.readouterr().err


def test_what_the_initial_weights_have_seen_is_never_tested():
    _, first = train(NAMES[:60], out="first")
    _, second = train(NAMES, out="second", initial_weights="first/artifacts")
    _, third = train(NAMES[:60] + list("abcde"), out="third", initial_weights="second")
    assert sizes(second) == [70, 10, 20]
    assert not {*second["test"]} & {*first["train"], *first["validation"]}
    assert third["test"]
    assert not {*third["test"]} & {*first["train"], *second["train"]}


def test_a_run_whose_split_is_lost_is_not_split_anew():
    run, _ = train(NAMES)
    shutil.rmtree("run/splits")
    with pytest.raises(rlkernel.InputError, match=r"split, .* is missing or damaged"):
        opened(run)


def test_a_run_that_stored_no_split_keeps_the_one_it_drew_and_a_leak_is_labelled(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Splitter, "stores_its_split", False)
        run, found = train(NAMES + [name.upper() for name in NAMES])
    assert opened(run) == found
    shown = invoke("evaluate", "run", "--trust").stdout
    assert "Not held out" in shown
    assert "Verdict on reward, on training cases" in shown
    later = file_of([found["train"][0], "new"], "later.txt")
    assert opened(run, test_data=later)["test"] == ["new"]
