"""Distil a language model into a LoRA student, with weighted skill modules."""

from rlkernel import Score
from rlkernel_distill.agents import train_agents
from rlkernel_distill.batches import Case, ModuleBatch, TokenBatch
from rlkernel_distill.data.encoding import Encoder, Example
from rlkernel_distill.data.records import Record
from rlkernel_distill.inference import Chat, chat, export
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.modules.module import Module

__all__ = [
    "Case",
    "Chat",
    "Encoder",
    "Example",
    "LanguageModel",
    "Module",
    "ModuleBatch",
    "Record",
    "Score",
    "TokenBatch",
    "chat",
    "export",
    "train_agents",
]
