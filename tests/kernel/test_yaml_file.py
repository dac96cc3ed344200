from pathlib import Path

import attrs
import pytest

import rlkernel


@attrs.frozen
class Leg:
    from_: str
    miles: float = 0
    paid: bool = False


@attrs.frozen
class Trip:
    legs: list[Leg]


def trip(*legs):
    return rlkernel.YamlFile("\n  - ".join(["legs:", *legs]), Path("trip.yaml"), hint="see above")


@pytest.mark.parametrize("text", ["~", "no", "null", "0", "007", "1e3", "2026-01-01", "="])
def test_the_field_decides_a_values_type(text):
    source = trip(f"{{From: {text}, miles: '2.5', paid: yes}}")
    assert source.read(Trip) == Trip([Leg(text, 2.5, True)])


def test_every_mistake_is_named_with_its_line():
    with pytest.raises(rlkernel.InputError) as caught:
        trip("{from: a, mile: 1}", "{from: b}", "{from: c, paid: 2}").read(Trip)
    assert str(caught.value).splitlines() == [
        "trip.yaml has 2 mistakes",
        "  trip.yaml, line 2: legs.0.mile: unknown key; did you mean 'miles'?",
        "  trip.yaml, line 4: legs.2.paid: expected true or false, got '2'",
    ]


def test_a_plugins_own_check_gets_the_line_of_its_keys():
    with (
        pytest.raises(rlkernel.InputError, match=r"^trip\.yaml, line 3: no such town$"),
        trip("{from: a}", "{from: b}").at("legs", "1", "from"),
    ):
        raise rlkernel.InputError("no such town")


@pytest.mark.parametrize("leg", ["{from: *}", "{miles: 2, 5}", "{miles: 1.000,5}"])
def test_an_error_in_the_syntax_has_the_hint(leg):
    with pytest.raises(rlkernel.InputError, match=r"line 2: .* \(see above\)"):
        trip(leg)
