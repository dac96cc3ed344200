"""Generate the task of the recipe distill/tools: ``python -m tools.house_rows``.

The templates are model-written. The splits share them, and share no room, name or temperature.
Stored runs pin these rows, so keep the old files if you change one.
"""

# ruff: noqa: SIM905 - as lists, the words would take a line each.

import itertools
import json
import random

from rlkernel_distill.episodes.environment import as_text
from rlkernel_distill.episodes.house import House
from rlkernel_distill.modules.module import SAMPLES

COUNTS = {"test": 160, "validation": 64, "train": 960}
EXAMPLES = 48
ROOMS = {
    "train": (
        "kitchen, bedroom, bathroom, living room, dining room, hall, garage, office, basement, "
        "loft, porch, nursery, guest room, gym, studio, laundry, den, lounge, lobby, shed, "
        "boiler room, music room, back hall, master bedroom, sauna, closet, playroom, foyer, "
        "tool shed, wine store, upstairs landing, cinema, annex, balcony, barn, snug, small office"
    ).split(", "),
    "validation": (
        "study, cellar, game room, veranda, front hall, larder, gallery, attic, pantry, library, "
        "workshop, greenhouse, sun room, mudroom, spare bedroom, conservatory, sewing room, "
        "corridor, box room"
    ).split(", "),
    "test": (
        "parlour, terrace, scullery, stairwell, utility room, craft room, pool house, cloakroom, "
        "patio, breakfast nook, darkroom, carport, reading room, vestibule, east wing, orangery"
    ).split(", "),
}
NAMES = {
    "train": (
        "Ann Tom Sam Kate Ben Lucy Omar Rosa Jack Emma Paul Nina Max Iris Hugo Mia Ravi Zoe Carl "
        "Tess Yusuf Elena Noah Priya Dan Grace Felix Aiko Mum Grandpa"
    ).split(),
    "validation": (
        "Ivan Clara Theo Maya Kofi Beth Leo Sara Victor Helen Adam Julia Mateo Freya Chen Olga"
    ).split(),
    "test": "Oscar Lena Martin Alice Diego Hana Peter Amara Luke Ingrid Tariq Ruth".split(),
}
DEGREES = {
    "train": [10, 11, 13, 15, 16, 18, 20, 21, 23, 25, 26, 28, 30],
    "validation": [12, 22, 29],
    "test": [14, 17, 19, 24, 27],
}
# Two kinds are direct, three need a look-up, and three have a condition that fails half the time.
JOBS = {
    "light": ["Turn {switch} the {room} light.", "I want the light {switch} in the {room}."],
    "heat": ["Set the {room} to {degrees} degrees.", "Make it {degrees} in the {room}, please."],
    "light by person": [
        "Turn {switch} the light where {name} is.",
        "{name} wants the light {switch}, in whichever room that is.",
    ],
    "heat by person": [
        "Make it {degrees} degrees where {name} is.",
        "Find {name} and set that room to {degrees}.",
    ],
    "match": [
        "Make the {room} as warm as the {other}.",
        "Copy the {other}'s temperature to the {room}.",
    ],
    "if closed": [
        "If the {room} window is closed, set that room to {degrees}.",
        "Heat the {room} to {degrees} degrees, unless its window is open.",
    ],
    "if away": [
        "If {name} is away, turn {switch} the {room} light.",
        "Switch the {room} light {switch}, unless {name} is at home.",
    ],
    "if open": [
        "If the window is open where {name} is, set that room to {degrees}.",
        "Check the window in the room that {name} is in. If it's open, make it {degrees} there.",
    ],
}


def job(draws, split, kind, template):
    """A row, and the calls that do it."""
    room, other = draws.sample(ROOMS[split], 2)
    degrees, before, elsewhere = draws.sample(DEGREES[split], 3)
    name, on, holds = draws.choice(NAMES[split]), draws.random() < 0.5, draws.random() < 0.5
    window = "open" if holds == (kind == "if open") else "closed"
    rooms = {
        room: {"light": not on, "degrees": before, "window": window},
        other: {"light": not on, "degrees": elsewhere, "window": draws.choice(["open", "closed"])},
    }
    place = room if kind != "if away" else "away" if holds else draws.choice([room, other])
    find, read = ("find_person", {"name": name}), ("read_room", {"room": room})
    light = "set_light", {"room": room, "on": on}
    heat = "set_thermostat", {"room": room, "degrees": elsewhere if kind == "match" else degrees}
    *calls, action = {
        "light": [light],
        "heat": [heat],
        "light by person": [find, light],
        "heat by person": [find, heat],
        "match": [("read_room", {"room": other}), heat],
        "if closed": [read, heat],
        "if away": [find, light],
        "if open": [find, read, heat],
    }[kind]
    change = {"light": on} if action is light else {"degrees": heat[1]["degrees"]}
    acts = holds or not kind.startswith("if")
    words = {"room": room, "other": other, "name": name, "degrees": degrees}
    row = {
        "prompt": template.format(**words, switch="on" if on else "off"),
        "rooms": rooms,
        "people": {name: place},
        "goal": {room: change} if acts else {},
    }
    return row, calls + [action] * acts


def jobs(make, templates, split, seen):
    """Endless jobs, which take the templates in turn. One whose prompt was ``seen`` is skipped."""
    draws = random.Random(split)
    ways = [(kind, pair[way]) for way in range(2) for kind, pair in templates.items()]
    for kind, template in itertools.cycle(ways):
        for _ in range(5):
            row, calls = make(draws, split, kind, template)
            if row["prompt"] not in seen:
                seen.add(row["prompt"])
                yield row, calls
                break


def worked(environment, row, calls):
    """The conversation in which ``calls`` are made."""
    environment.reset(**row)
    messages = [{"role": "user", "content": row["prompt"]}]
    for name, arguments in calls:
        call = {"type": "function", "function": {"name": name, "arguments": arguments}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "content": as_text(getattr(environment, name)(**arguments))},
        ]
    assert environment.get_reward() == 1
    last = "Done." if row["goal"] else "I changed nothing."
    return {"messages": [*messages, {"role": "assistant", "content": last}]}


def generated(environment, make, templates):
    """The jobs, and the worked conversations, which use the values of training."""
    seen = set()
    made = {split: jobs(make, templates, split, seen) for split in COUNTS}
    examples = [worked(environment, *each) for each in itertools.islice(made["train"], EXAMPLES)]
    rows = [
        {"split": split, **row}
        for split, count in COUNTS.items()
        for row, _ in itertools.islice(made[split], count)
    ]
    return rows, examples


def write(rows, path):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")


if __name__ == "__main__":
    rows, examples = generated(House(), job, JOBS)
    write(rows, SAMPLES / "house.jsonl")
    write(examples, SAMPLES / "house-examples.jsonl")
