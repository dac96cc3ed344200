"""Generate the rows of the modules reasoning and memory: ``python -m tools.skill_rows``.

The templates are model-written. Training and test rows draw on separate lists of them, and of
names, things and places. Stored runs pin these rows, so keep the old file if you change one.
"""

# ruff: noqa: SIM905 - as lists, the words would take a line each.

import itertools
import json
import random

from rlkernel_distill.modules.module import SAMPLES

SEEDS = {"train": "train", "test": "held out"}
NAMES = {
    "train": "Ann Tom Sam Kate Ben Lucy Omar Rosa Jack Emma Paul Nina".split(),
    "test": "Leo Sara Victor Helen Adam Julia".split(),
}
GOODS = {
    "train": "pens eggs cups books coins shells cards hats apples stamps keys bags".split(),
    "test": "marbles plates ribbons onions tokens nails".split(),
}
PROBLEMS = {
    "train": [
        "{name} has {start} {goods}, then {steps}. How many now?",
        "{name} starts with {start} {goods}, {steps}. How many are left?",
        "With {start} {goods} in hand, {name} {steps}. What is the total?",
        "{name} owns {start} {goods}. {name} {steps}. Count them.",
        "There are {start} {goods}. {name} {steps}. How many remain?",
        "A box holds {start} {goods}. Then {name} {steps}. Find the new number.",
        "{name}, who had {start} {goods}, {steps}. How many is that?",
        "At first {name} has {start} {goods}, but {steps}. What is left?",
        "{name} keeps {start} {goods} and later {steps}. How many in the end?",
        "From a stock of {start} {goods}, {name} {steps}. Give the final count.",
        "Today {name} brings {start} {goods}, {steps}. What does that leave?",
    ],
    "test": [
        "This morning {name} had {start} {goods}. Later {name} {steps}. What is the count now?",
        "{name} arrives with {start} {goods}, and then {steps}. Work out the result.",
        "A shelf has {start} {goods} until {name} {steps}. How many are there afterwards?",
    ],
}
GAINS, LOSSES = "buys finds gets wins".split(), "sells loses drops lends".split()
MOST = 19
"""No total is higher, so that each single sum is within a 135M-parameter model's reach."""

THINGS = {
    "train": "lamp key map scarf torch kettle book coat ball clock vase drum rope mug".split(),
    "test": "pillow wallet bucket mirror bottle helmet candle towel".split(),
}
PLACES = {
    "train": "attic cellar porch study pantry garage kitchen shed hall garden office barn".split(),
    "test": "lobby workshop nursery bedroom museum tent chapel library".split(),
}
STATEMENTS = {
    "train": [
        "The {thing} was put in the {place}.",
        "{name} took the {thing} to the {place}.",
        "The {thing} went to the {place}.",
        "{name} left the {thing} in the {place}.",
        "{name} moved the {thing} into the {place}.",
        "{name} carried the {thing} to the {place}.",
        "The {thing} was stored in the {place}.",
        "{name} hid the {thing} in the {place}.",
    ],
    "test": [
        "{name} brought the {thing} to the {place}.",
        "The {thing} was sent to the {place}.",
        "{name} placed the {thing} in the {place}.",
    ],
}
QUESTIONS = {
    "train": ["Where is the {} now?", "Where did the {} end up?", "Which place has the {}?"],
    "test": ["Where should I look for the {}?", "What is the current location of the {}?"],
}


def sums(total, change):
    """A loss is taken from the ten: small models know 10 - 8 and 2 + 5 far better than 15 - 8."""
    if change < 0 and total > 10:
        return f"{sums(10, change)}, {sums(10 + change, total - 10)}"
    return f"{total} {'+' if change > 0 else '-'} {abs(change)} = {total + change}"


def problem(draws, split):
    """A start, then three or four gains and losses of one digit. It returns its numbers too."""
    start = total = draws.randint(10, MOST)
    changes, steps, working = [], [], []
    unused = [draws.sample(verbs, 4) for verbs in (LOSSES, GAINS)]
    for _ in range(draws.choice([3, 4])):
        change = draws.choice([n for n in range(-9, 10) if n and 0 < total + n <= MOST])
        changes.append(change)
        steps.append(f"{unused[change > 0].pop()} {abs(change)}")
        working.append(f"{steps[-1]}: {sums(total, change)}")
        total += change
    prompt = draws.choice(PROBLEMS[split]).format(
        name=draws.choice(NAMES[split]),
        start=start,
        goods=draws.choice(GOODS[split]),
        steps=f"{', '.join(steps[:-1])} and {steps[-1]}",
    )
    row = {"prompt": prompt, "rationale": "; ".join(working) + ".", "answer": str(total)}
    return (start, *sorted(changes)), row


def story(draws, split):
    """Five moves of three things, each to another place. The question may be about any of them."""
    things, places = draws.sample(THINGS[split], 3), draws.sample(PLACES[split], 5)
    moved = draws.sample([*things, *things[:2]], 5)
    context = [
        draws.choice(STATEMENTS[split]).format(
            name=draws.choice(NAMES[split]), thing=thing, place=place
        )
        for thing, place in zip(moved, places, strict=True)
    ]
    asked = draws.choice(things)
    last = max(index for index, thing in enumerate(moved) if thing == asked)
    prompt = draws.choice(QUESTIONS[split]).format(asked)
    row = {"context": context, "evidence": [last], "prompt": prompt, "answer": places[last]}
    return (*moved, *places), row


def rows(make, **counts):
    """So many rows for each split. ``make`` also gives a row's content, which is never repeated."""
    seen = set()

    def fresh(split):
        draws = random.Random(SEEDS[split])
        while True:
            content, row = make(draws, split)
            if content not in seen:
                seen.add(content)
                yield {"split": split, **row}

    return [row for split, count in counts.items() for row in itertools.islice(fresh(split), count)]


def generated():
    return {
        "reasoning": rows(problem, test=60, train=230),
        "memory": rows(story, test=100, train=172),
    }


if __name__ == "__main__":
    for name, made in generated().items():
        text = "".join(json.dumps(row) + "\n" for row in made)
        (SAMPLES / f"{name}.jsonl").write_text(text, "utf-8")
