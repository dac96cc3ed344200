"""Requests to a home, judged by the state in which they leave it."""

import copy

import attrs
import yaml

from assist import home
from assist.home import Entity

SYSTEM = (
    "You control a home. Answer each request with "
    '<tool_call>{"name": TOOL, "arguments": {...}}</tool_call>'
)


@attrs.frozen
class Case:
    sentence: str
    entities: list[Entity]
    expected: dict
    """By entity, what must change. Nothing else may, unless it is ``ignored``."""
    ignored: dict = attrs.Factory(dict)
    source: str = ""

    @property
    def question(self):
        """The user's message. The devices are here so that every prompt begins alike."""
        devices = [
            f"{each.name} ({', '.join(filter(None, [each.domain, each.area]))})"
            for each in self.entities
        ]
        return {"role": "user", "content": "\n".join([*devices, f"Request: {self.sentence}"])}

    def is_done_by(self, functions):
        """Whether these calls, each a ``name`` and ``arguments``, leave the expected state."""
        after = states_after(self.entities, functions)
        return all(
            value == after[each.id].get(key) or str(value) == str(after[each.id].get(key))
            for each in self.entities
            for key, value in (each.shown() | self.expected.get(each.id, {})).items()
            if key not in self.ignored.get(each.id, ())
        )


def states_after(entities, functions):
    entities = copy.deepcopy(entities)
    for function in functions:
        home.call(entities, function["name"], function["arguments"])
    return {each.id: each.shown() for each in entities}


def folded(sentence):
    return "".join(filter(str.isalnum, sentence.casefold()))


def read(folder):
    """The cases of a dataset in the format of home-assistant-datasets' `assist`.

    As in their reports, a sentence that a file repeats counts once, in its last test.
    """
    cases = {}
    for file in sorted(folder.glob("*/[!_]*.yaml")):
        fixtures = _load(file.with_name("_fixtures.yaml"))
        areas = {area["id"]: area["name"] for area in fixtures["areas"]}
        for test in _load(file)["tests"]:
            setup, changes = test.get("setup") or {}, test["expect_changes"]
            entities = [_entity(e, setup.get(e["id"], {}), areas) for e in fixtures["entities"]]
            expected = {key: _flat(change) for key, change in changes.items()}
            ignored = test.get("ignore_changes") or {}
            for sentence in test["sentences"]:
                cases[file, sentence] = Case(
                    sentence, entities, expected, ignored, file.parent.name
                )
    if not cases:
        raise SystemExit(f"{folder} has no test files")
    return list(cases.values())


def _entity(given, setup, areas):
    attributes = (given.get("attributes") or {}) | (setup.get("attributes") or {})
    state = setup.get("state", given.get("state"))
    if attributes.get("brightness"):  # Their lights are then on, whatever the state says.
        state = "on"
    if not isinstance(state, str):
        state = "on" if state else "off"
    return Entity(given["id"], given["name"], areas.get(given.get("area")), state, attributes)


def _flat(change):
    state = {} if change.get("state") is None else {"state": change["state"]}
    return state | (change.get("attributes") or {})


def _load(file):
    return yaml.safe_load(file.read_text("utf-8"))
