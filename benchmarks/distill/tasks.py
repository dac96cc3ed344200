"""Three tasks with checkable answers: their rows, and the overrides that set their rewards."""

import json
import random

import rlkernel_distill
from rlkernel_distill.modules.module import SAMPLES

# Model-written. The splits share no topic.
_TOPICS = """
rain bread rivers trains music cats coffee winter gardens chess bridges honey stars horses maps soup
forests clocks islands bees snow libraries tea kites deserts boats apples candles mountains dogs
paper markets wind cheese robots tigers shoes castles rice pianos lakes owls bicycles salt volcanoes
letters farms whales mirrors football lemons tunnels clouds hats spiders museums sand guitars eggs
ladders oceans pencils wolves towers butter fog rabbits glass airports roses drums caves pasta
penguins lamps beaches coins frogs schools thunder wool tennis carrots satellites ducks harbours
chocolate elephants umbrellas stones cameras ants villages ice violins turtles onions rockets
shadows
""".split()  # noqa: SIM905
_RULES = {
    "capitals": ("Use capital letters only.", str.isupper, str.upper),
    "lowercase": ("Use no capital letters.", str.islower, str.lower),
    "quotes": (
        "Put it in double quotes.",
        lambda text: text.count('"') == 2 and text[0] == text[-1] == '"',
        lambda text: f'"{text}"',
    ),
    "short": (
        "Use at most six words.",
        lambda text: len(text.split()) <= 6,
        lambda text: text.replace(" on quiet days at home", ""),
    ),
    "exclamation": (
        "End it with an exclamation mark.",
        lambda text: text.endswith("!"),
        lambda text: text[:-1] + "!",
    ),
}


def orders():
    """The recipe's own task: messages to strict JSON."""
    lines = (SAMPLES / "orders.jsonl").read_text("utf-8").splitlines()
    return list(map(json.loads, lines)), {}


def instructions():
    """A sentence on a topic, under a rule. The answers serve only the few-shot baseline."""
    splits = {"train": _TOPICS[:-24], "validation": _TOPICS[-24:-20], "test": _TOPICS[-20:]}
    rows = [
        {
            "prompt": f"Write one sentence about {topic}. {words}",
            "answer": apply(f"People often think about {topic} on quiet days at home."),
            "topic": topic,
            "rule": rule,
            "split": split,
        }
        for split, topics in splits.items()
        for topic in topics
        for rule, (words, _, apply) in _RULES.items()
    ]
    random.Random(0).shuffle(rows)
    passed = {"use": f"{__file__}:passes_all", "weight": 1}
    return rows, {"rewards.task.use": f"{__file__}:share_of_checks", "rewards.passed": passed}


def _checks(batch: rlkernel_distill.TextBatch):
    rows = zip(
        batch.completions, batch.truncated, *map(batch.columns.get, ["topic", "rule"]), strict=True
    )
    for text, cut_off, topic, rule in rows:
        words = text.lower().split()
        is_sentence = not cut_off and len(set(words)) >= 4 and "sentence" not in text.lower()
        yield (
            is_sentence,
            topic.rstrip("s") in text.lower(),
            bool(words) and _RULES[rule][1](text.strip()),
        )


def share_of_checks(batch):
    return [sum(each) / 3 for each in _checks(batch)]


def passes_all(batch):
    return [all(each) for each in _checks(batch)]


def needles():
    """reasoning-gym's needle_haystack, with four to eight statements."""
    splits = ["train"] * 480 + ["validation"] * 20 + ["test"] * 100
    rows = [
        {"prompt": entry["question"], "answer": entry["answer"], "split": split}
        for entry, split in zip(_haystacks(), splits, strict=True)
    ]
    return rows, {"rewards.gym.use": f"{__file__}:gym_score"}


def _haystacks():
    import reasoning_gym

    sizes = {"min_num_statements": 4, "max_num_statements": 8}
    return reasoning_gym.create_dataset("needle_haystack", size=600, seed=1, **sizes)


def gym_score(completions, answer, **kwargs):
    """The gym's own scorer, as a function for TRL."""
    score = _haystacks().score_answer
    return [score(text, {"answer": each}) for text, each in zip(completions, answer, strict=True)]


TASKS = {"orders": orders, "instructions": instructions, "needles": needles}
