"""Rehearsal (Robins, 1995): the base model's own answers to general questions, to train on.

A model that has seen nothing but jobs answers "Done." to any other question.
"""

import attrs

from rlkernel_distill.data.encoding import Example, as_conversation
from rlkernel_distill.episodes.rollouts import Rollouts

# Model-written. None is in the probe that checks for forgetting.
QUESTIONS = (
    "Why do leaves fall in autumn?",
    "Who invented the telephone?",
    "How do I cook rice?",
    "What is a prime number?",
    "Hello, how are you?",
    "Which bird lays the biggest egg?",
    "Tell me about the Moon.",
    "What do pandas eat?",
)
_TOKENS = 12


def rehearsal(rollouts: Rollouts) -> list[Example]:
    """How each answer begins. Half are asked with the tools listed, as a client will ask them."""
    pair, asked = rollouts.pair, list(map(as_conversation, QUESTIONS))
    prompts = [pair.encoder.prompt(each, _TOKENS) for each in asked]
    with pair.student.without_adapter():
        replies = pair.student.generate(prompts, _TOKENS)
    with_tools = (attrs.evolve(each, tools=rollouts.schemas) for each in asked[::2])
    prompts[::2] = [pair.encoder.prompt(each, _TOKENS) for each in with_tools]
    return list(map(Example.of_reply, prompts, replies))
