import textwrap
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import rlkernel
from rlkernel.configuration.source import Dumper, read
from rlkernel.configuration.structure import structure
from tests import toy

TOY = f"""\
stop: {{updates: 3}}
trainer:
  use: {toy.use("Climber")}
  lr: 1e-4
"""
ANY = {"a": 10, "b": "1:30", "c": "1:30.5", "d": -0.5, "e": "08"}


@attrs.define
class Options:
    flag: bool = False
    count: int = 0
    text: str = ""
    axis: Literal["x", "y"] = "x"
    names: list[str] = attrs.Factory(list)
    size: tuple[int, int] = (1, 1)
    either: str | int = 0
    file: Path | None = None
    model: rlkernel.NameOrPath = "gpt2"
    anything: dict[str, Any] = attrs.Factory(dict)
    parts: dict[str, Annotated[rlkernel.Component[Any], rlkernel.Kind("parts", weighted=True)]] = (
        attrs.Factory(dict)
    )


def resolved(source, *overrides):
    return yaml.safe_load(rlkernel.config(source, overrides))


def options(*overrides):
    source = toy.config(observers={"o": {"use": f"{__file__}:Options"}})
    return resolved(source, *(f"observers.o.{each}" for each in overrides))["observers"]["o"]


def write(text, name="c.yaml"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


@attrs.define
class Filtered:
    by: Annotated[rlkernel.Component[Any], rlkernel.Kind("filters", functions=True)]


def test_a_function_stands_for_a_component_that_is_called():
    write("def scale(x, times=2): return x * times", "mine.py")
    given = {"use": f"{__file__}:Filtered", "by": {"use": "mine.py:scale", "times": 1.5}}
    config = structure(read(toy.config(observers={"o": given})), trust=True)
    assert config.observers["o"].instance.by.instance(4) == 6


def test_a_component_knows_which_options_were_set_even_to_their_defaults():
    write("def scale(x, times=2, plus=0): return x * times + plus", "mine.py")
    given = {"use": f"{__file__}:Filtered", "by": {"use": "mine.py:scale", "times": 2}}
    config = structure(read(toy.config(observers={"o": given})), trust=True)
    assert config.observers["o"].instance.by.given == {"times"}


def test_an_exponent_is_a_number():
    assert resolved(write(TOY))["trainer"]["lr"] == 0.0001


@pytest.mark.parametrize(
    ("override", "value"),
    [
        ("count=1e3", 1000),
        ("count=010", 10),
        ("count=-08", -8),
        ("count=10_000", 10000),
        ("size=[64,64]", [64, 64]),
        ("anything={a: 010, b: 1:30, c: 1:30.5, d: -.5, e: '08'}", ANY),
        ("text=007", "007"),
        ("text=no", "no"),
        ("text=1e3", "1e3"),
        ("text=a: b # c", "a: b # c"),
        ("axis=Y", "y"),
        ("names=[a, 1]", ["a", "1"]),
        ("either=3", 3),
        ("either=three", "three"),
        ("anything={A: [1, 2.5, x, 2020-01-01]}", {"A": [1, 2.5, "x", "2020-01-01"]}),
    ],
)
def test_the_type_of_an_option_decides_how_it_is_read(override, value):
    assert options(override)[override.partition("=")[0]] == value


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("stop.updates=10.000", "write 10 or 10000"),
        ("stop.updates=1:30", "expected a whole number, got '1:30'"),
        ("stop.minutes=1:30", "expected a number, got '1:30'"),
        ("stop.minutes=0,5", "write decimals with a point"),
        ("stop={minutes: 0,66}", "0,66 has a comma in it"),
        ("stop={steps: 1,000}", "1,000 has a comma in it"),
        ("name=[1,000]", "1,000 has a comma in it"),
    ],
)
def test_a_number_that_could_be_misread_is_refused(override, message):
    with pytest.raises(rlkernel.InputError, match=message):
        resolved(toy.config(), override)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("flag='false'", "o.flag: expected true or false"),
        ("count=3.7", "o.count: expected a whole number, got '3.7'"),
        ("count=true", "o.count: expected a whole number"),
        ("names=abc", "o.names: expected a list"),
        ("size=[1, x]", "o.size.1: expected a whole number"),
        ("size=[1]", "expected 2 values"),
        ("axis=z", "choose from x, y"),
        ("cuont=1", "o.cuont: unknown key; did you mean 'count'"),
        ("weight=2", "o.weight: unknown key"),
        ("parts.nothing.weight=1", "o.parts.nothing: no part 'nothing' is installed"),
    ],
)
def test_a_wrong_value_is_refused_with_its_path(override, message):
    with pytest.raises(rlkernel.InputError, match=message):
        options(override)


def test_all_mistakes_come_at_once():
    mistakes = ["seed=-1", "stop.updtes=1", "trainer.samples=0", "rewards.near.weight=.nan"]
    with pytest.raises(rlkernel.InputError) as caught:
        resolved(toy.config(), *mistakes)
    assert sorted(line.strip() for line in str(caught.value).splitlines()) == [
        "rewards.near.weight: expected a number, got '.nan'",
        "seed: must be >= 0, got -1",
        "stop.updtes: unknown key; did you mean 'updates'?",
        "the config has 4 mistakes",
        "trainer.samples: must be > 0, got 0",
    ]


def test_the_last_override_wins_and_null_removes():
    config = resolved(toy.config(), "seed=1", "seed=2", "rewards.near=null", "losses.a.b=null")
    assert (config["seed"], config["rewards"], config["losses"]) == (2, {}, {})


def test_a_plugin_may_define_a_kind_of_its_own():
    parts = options(f"parts.mine.use={toy.use('Near')}", "parts.mine.weight=2")["parts"]
    assert parts == {"mine": {"use": toy.use("Near"), "weight": 2.0, "goal": 3.0}}


def test_paths_in_a_file_are_relative_to_it_and_in_overrides_to_the_current_folder():
    write("class Quiet: ...", "sub/mine.py")
    observers = f"""
    observers:
      a: {{use: 'mine.py:Quiet'}}
      b: {{use: '{__file__}:Options', file: x.txt, model: mine.py}}
      c: {{use: '{__file__}:Options', model: org/name}}
    """
    source = write(TOY + textwrap.dedent(observers), "sub/c.yaml")
    a, b, c = resolved(source, "observers.c.file=y.txt")["observers"].values()
    here = Path.cwd()
    assert a["use"] == f"{here}/sub/mine.py:Quiet"
    assert (b["file"], b["model"]) == (f"{here}/sub/x.txt", f"{here}/sub/mine.py")
    assert (c["file"], c["model"]) == (f"{here}/y.txt", "org/name")


def test_a_file_as_windows_saves_it_reads_the_same():
    untidy = "\ufeff\n" + TOY.replace("trainer:", "\nTrainer:").replace("lr:", "LR:")
    assert resolved(write(untidy.replace("\n", "\r\n"), "é.yaml"), "trainer.lr=1") == resolved(
        write(TOY), "trainer.lr=1"
    )


def test_anchors_and_merges_work():
    text = (
        TOY + f"rewards:\n  a: &a {{use: '{toy.use('Near')}', goal: 1}}\n  b: {{<<: *a, goal: 2}}"
    )
    assert [term["goal"] for term in resolved(write(text))["rewards"].values()] == [1, 2]


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not a config"),
        ("- a", "is not a config"),
        ("seed: 1\nseed: 2", "line 2: the key 'seed' is given twice"),
        ("seed: 1\nSeed: 2", "Seed: is given twice"),
        ("stop:\n\tupdates: 1", "line 2: YAML allows no tab"),
        ("seed: 1", "trainer: is required"),
        ("name: !!python/name:os.system x", "os.system is not supported"),
        ("name: é".encode("utf-16"), "save it as UTF-8"),
        ("a: &a [*a]", "nested more than 32"),
        ("[" * 5000, "nested more than 32"),
        (ALIAS_BOMB, "more than 100,000 values"),
        ("#" * 1_000_001, "over the limit"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_the_cause(text, message):
    with pytest.raises(rlkernel.InputError, match=message):
        resolved(write(text))


def test_the_printed_config_explains_options_and_runs_as_it_stands():
    text = rlkernel.config(toy.config(name="né: #1\nb"))
    assert "  # Points tried in each update.\n  samples: 16\n" in text
    assert rlkernel.config(write(text)) == text


KEYS = st.sampled_from(["seed", "name", "stop", "stop.updates", "trainer.lr", "rewards", "a.b"])


@pytest.mark.slow
@given(KEYS, st.text("01ae-.:,'\"[]{}&*!#<~ \t\n", max_size=12))
def test_any_override_is_taken_or_refused_but_never_crashes(key, text):
    try:
        printed = rlkernel.config(toy.config(), [f"{key}={text}"])
    except rlkernel.InputError as error:
        printed = str(error)
    assert key.partition(".")[0] in printed


TREES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3)
    ),
    max_leaves=8,
)


@pytest.mark.slow
@settings(max_examples=40)
@given(
    TREES, st.booleans(), st.sampled_from(["utf-8", "utf-8-sig"]), st.sampled_from(["\n", "\r\n"])
)
def test_any_value_comes_back_from_a_file_however_it_was_saved(value, flow, encoding, newline):
    observer = {"use": Options, "anything": {"it": value}}
    stored = resolved(toy.config(observers={"o": observer}))
    text = yaml.dump(stored, Dumper=Dumper, default_flow_style=flow)
    Path("c.yaml").write_text(f"\n{text}\n\n", encoding, newline=newline)
    assert resolved("c.yaml")["observers"]["o"]["anything"] == {"it": value}


@pytest.mark.slow
@given(
    st.integers(0, len(TOY)), st.integers(0, 3), st.text("ae0 \t\n:-[]{}&*!<>|'\"#?%", max_size=6)
)
def test_a_file_with_a_slip_anywhere_is_taken_or_refused_but_never_crashes(at, dropped, typed):
    try:
        taken = resolved(write(TOY[:at] + typed + TOY[at + dropped :]))
    except rlkernel.InputError as error:
        taken = {"trainer": str(error)}
    assert taken["trainer"]
