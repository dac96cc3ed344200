import importlib.resources
from pathlib import Path

import pytest

from tests.support import ROOT
from tools import generate, public_api


def test_the_public_api_is_what_was_promised():
    promised = set(Path(__file__).with_name("public_api.txt").read_text("utf-8").splitlines())
    present = set(public_api.lines())
    assert not promised - present, "to change these, see CONTRIBUTING.md"
    assert not present - promised, "to promise these: python -m tools.public_api > FILE"


def test_the_manual_shows_every_public_name():
    names = [name for name, _ in public_api.exported()]
    assert [name for name in names if name.rpartition(".")[2] not in public_api.shown()] == []


@pytest.mark.parametrize("package", ["rlkernel", *public_api.PLUGINS])
def test_each_package_is_marked_as_typed(package):
    assert (importlib.resources.files(package) / "py.typed").is_file()


@pytest.mark.parametrize("file", generate.FILES)
def test_what_is_made_from_the_code_is_up_to_date(file):
    assert (ROOT / file).read_text("utf-8") == generate.text(file), "python -m tools.generate"


def test_all_that_we_offer_loads_and_says_what_it_is():
    assert [each for each in public_api.installed() if each.error or not each.summary] == []
