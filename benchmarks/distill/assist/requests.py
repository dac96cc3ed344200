"""Generated homes and requests, each with the call that does it."""

import random

from assist import phrases
from assist.cases import SYSTEM, Case, states_after
from assist.home import TOOLS, Entity

_SWITCHES = ("HassTurnOn", "HassTurnOff")
_STATES = {"media_player": "playing", "vacuum": "docked", "lock": "locked"}


def generate(seed, rooms=phrases.ROOMS):
    """Yield a case and its call, for ever."""
    draws = random.Random(seed)
    while True:
        case, function = _Request(draws, rooms.split("|")).make()
        if case.expected:
            yield case, function


def as_row(case, function):
    call = {"type": "function", "function": function}
    answer = {"role": "assistant", "content": "", "tool_calls": [call]}
    system = {"role": "system", "content": SYSTEM}
    return {"messages": [system, case.question, answer], "tools": TOOLS}


class _Request:
    def __init__(self, draws, rooms):
        self.draws, self.entities = draws, []
        self.rooms = draws.sample(rooms, 6)

    def pick(self, choices):
        return self.draws.choice(choices.split("|"))

    def make(self):
        draws, actions = self.draws, phrases.ACTIONS
        ((_, kinds, tool, key, wordings),) = draws.choices(actions, [each[0] for each in actions])
        kind, wording = self.pick(kinds), self.pick(wordings)
        target = self.furnish(kind)
        self.prepare(target.domain, tool)
        words, arguments = self.refer(target, kind, tool)
        parts = {"room": self.rooms[0].lower(), "item": self.pick(phrases.ITEMS)}
        level, parts["n"] = self.level()
        if key:
            arguments[key] = parts["item"] if key == "item" else level * ("{n}" in wording)
        if wording.startswith("{}"):
            sentence = wording.format(words.removeprefix("the "), **parts)
        else:
            sentence = self.pick(phrases.MANNERS).format(wording.format(words, **parts))
        sentence = sentence[0].upper() + sentence[1:] if draws.random() < 0.7 else sentence
        draws.shuffle(self.entities)
        function = {"name": tool, "arguments": arguments}
        before, after = (states_after(self.entities, calls) for calls in ([], [function]))
        changes = {key: state for key, state in after.items() if state != before[key]}
        return Case(sentence, self.entities, changes), function

    def furnish(self, kind):
        """Add the device that the request is about, and some others."""
        draws, room = self.draws, self.rooms[0]
        target = self.add(kind, None if kind == "list" else room)
        if kind == "light":
            for other in draws.choices(self.rooms, k=draws.choice([0, 1, 2, 3, 4, 5])):
                self.add(kind, other)
        for _ in range(draws.choice([0, 0, 1])):
            others = [k for k, each in phrases.KINDS.items() if each[0] != target.domain]
            self.add(draws.choice(others), draws.choice(self.rooms[:2]))
        for _ in range(draws.choice([0, 0, 0, 1, 2]) * (kind not in ("light", "list"))):
            name = f"{target.name} {self.pick(phrases.SENSORS)}".strip()
            identifier = f"{self.pick('sensor|binary_sensor')}.{len(self.entities)}"
            self.entities.append(Entity(identifier, name, room))
        return target

    def add(self, kind, room):
        domain, names, _ = phrases.KINDS[kind]
        name = self.pick(names)
        if kind not in ("list", "gate", "vacuum") and self.draws.random() < 0.5 + 0.4 * (
            kind == "light"
        ):
            name = f"{room} {name}"
        self.entities.append(Entity(f"{domain}.{len(self.entities)}", name, room))
        return self.entities[-1]

    def prepare(self, domain, tool):
        """Start every device of the domain in a state that the tool would change."""
        for each in self.entities:
            each.state = _STATES.get(each.domain, "off")
            if each.domain == domain and tool == "HassTurnOff" and domain not in _STATES:
                each.state = "open" if domain in ("cover", "valve") else "on"
            elif each.domain == domain == "lock" and tool == "HassTurnOn":
                each.state = "unlocked"
            elif each.domain == domain and tool == "HassMediaUnpause":
                each.state = "paused"

    def refer(self, target, kind, tool):
        """How the request names the device, and the arguments that find it."""
        alike = [each for each in self.entities if each.domain == target.domain]
        noun = self.pick(phrases.KINDS[kind][2]) or target.name.lower()
        room, arguments = (target.area or "").lower(), {"name": target.name}
        by_name = [f"the {target.name.lower()}", f"the {target.name}", target.name.lower()]
        by_room = [f"the {room} {noun}", f"the {noun} in the {room}"] * bool(room)
        if sum(each.name == target.name for each in alike) > 1:
            by_name = [f"the {target.name.lower()} in the {room}"]
            arguments["area"] = target.area
        words = self.draws.choice(by_name + by_room + [f"the {noun}"] * 2 * (len(alike) == 1))
        if kind == "list" and self.draws.random() < 0.5:
            words = f"my {words.removeprefix('the ')}"
        if words in by_room and sum(each.area == target.area for each in alike) > 1:
            words = self.pick(f"the {room} lights|all the lights in the {room}")
            arguments = {"area": target.area}
        return words, arguments | ({"domain": [target.domain]} if tool in _SWITCHES else {})

    def level(self):
        level = self.draws.choice([0, 50, 50, 100, 100, *range(5, 100, 5)])
        if level in phrases.LEVELS and self.draws.random() < 0.4:
            return level, self.pick(phrases.LEVELS[level])
        return level, self.pick(f"{level}%|{level}%|{level} percent|{level}")
