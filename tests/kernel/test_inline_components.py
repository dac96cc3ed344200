"""A component whose options are written among its owner's."""

from typing import Annotated

import attrs
import pytest

import rlkernel
from tests import toy

METHODS = '''
import attrs

@attrs.define
class Hop:
    height: int = 1
    """How high to hop."""

@attrs.define
class Crawl:
    legs: int = 4

@attrs.define
class Clash:
    samples: int = 1
'''


@attrs.define
class Mover(toy.Climber):
    method: Annotated[rlkernel.Component[object], rlkernel.Kind("methods", inline=True)] = "hop"


@pytest.fixture(autouse=True)
def methods(install):
    entries = "[rlkernel.methods]\nhop = methods:Hop\ncrawl = methods:Crawl\nclash = methods:Clash"
    install("methods", METHODS, entries)


CONFIG = toy.config(trainer={"use": Mover}, stop={"updates": 1})


def test_its_options_are_read_stored_explained_and_fixed_as_its_owners_are():
    run = rlkernel.run(CONFIG, ["trainer.height=3"], quiet=True)
    assert {"method": "hop", "height": 3}.items() <= run.config()["trainer"].items()
    assert rlkernel.load_config(run, trust=True).trainer.instance.method.instance.height == 3
    assert "# How high to hop.\n  height: 1\n" in rlkernel.config(CONFIG)
    assert rlkernel.check(CONFIG, ["trainer.method={use: crawl, legs: 6}"])["trainer"]["legs"] == 6
    with pytest.raises(rlkernel.InputError, match=r"^trainer.height cannot change"):
        rlkernel.resume(run, ["trainer.height=4"], trust=True)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("legs=2", "trainer.legs: is for the method crawl, and not hop"),
        ("hieght=2", "trainer.hieght: unknown key; did you mean 'height'"),
        ("smaples=2", "trainer.smaples: unknown key; did you mean 'samples'"),
        ("height=tall", "trainer.height: expected"),
        ("method=hip", "trainer.method: .*'hop'"),
        ("method=clash", "trainer.method: clash has an option 'samples'"),
    ],
)
def test_a_mistake_is_named_by_the_key_that_was_written(override, message):
    with pytest.raises(rlkernel.InputError, match=message):
        rlkernel.check(CONFIG, [f"trainer.{override}"])
