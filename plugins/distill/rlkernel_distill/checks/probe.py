"""The probe: general questions that any language model can answer, and no run trains on."""

import functools
import json
import re
from collections.abc import Sequence
from typing import Self

import attrs

from rlkernel_distill.data.encoding import as_conversation
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.modules.module import SAMPLES

_ANSWER_TOKENS = 14
_ENDING_TOKENS = 4
_SHARE_LOST, _LEAST_LOST = 0.25, 6  # Five all go one way by chance once in 16 times.


@attrs.frozen
class Question:
    question: str
    opening: str
    """The start of an answer, up to the word that matters."""
    answers: list[str]
    """A right answer has one of these words."""

    def is_answered_by(self, text: str) -> bool:
        words = re.findall(r"[^\W_]+", text.casefold())
        return any(answer.casefold() in words for answer in self.answers)


@functools.cache
def questions() -> tuple[Question, ...]:
    lines = (SAMPLES / "probe.jsonl").read_bytes().splitlines()
    return tuple(Question(**json.loads(line)) for line in lines)


@attrs.frozen
class Probe:
    """How one model did on each question."""

    answers: list[str]
    right: list[bool]
    known: list[bool]
    """It was right, or else went on rightly from the opening, which overrides a new style."""

    @classmethod
    def of(cls, model: LanguageModel) -> Self:
        asked = questions()
        answers = model.reply([each.question for each in asked], _ANSWER_TOKENS)
        right = [each.is_answered_by(text) for each, text in zip(asked, answers, strict=True)]
        missed = [each for each, hit in zip(asked, right, strict=True) if not hit]
        endings = iter(_goes_on_rightly(model, missed))
        return cls(answers, right, [hit or next(endings) for hit in right])

    def has_forgotten(self, before: "Probe") -> bool:
        lost = sum(before.known) - sum(self.known)
        return lost >= max(_LEAST_LOST, _SHARE_LOST * sum(before.known))


def _goes_on_rightly(model: LanguageModel, asked: Sequence[Question]) -> list[bool]:
    if not asked:
        return []
    begun = (attrs.evolve(as_conversation(each.question), prefill=each.opening) for each in asked)
    prompts = [model.encoder.prompt(each, _ENDING_TOKENS) for each in begun]
    endings = map(model.encoder.decode, model.generate(prompts, _ENDING_TOKENS))
    return [each.is_answered_by(text) for each, text in zip(asked, endings, strict=True)]
