"""Train a small language model from a teacher, skill modules, rewards or preferences."""

from rlkernel import Score
from rlkernel_distill.agents import train_agents
from rlkernel_distill.algorithms.algorithm import Algorithm
from rlkernel_distill.algorithms.preferences import Preferences
from rlkernel_distill.batches import Case, ModuleBatch, TokenBatch
from rlkernel_distill.data.encoding import Encoder, Example
from rlkernel_distill.data.records import Record
from rlkernel_distill.inference import chat, export, predict
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.modules.module import Module
from rlkernel_distill.tasks.sampling import SamplingTask
from rlkernel_distill.tasks.task import StepOutput
from rlkernel_distill.teachers.cache import list_caches, prune_caches
from rlkernel_distill.text_batch import TextBatch

__all__ = [
    "Algorithm",
    "Case",
    "Encoder",
    "Example",
    "LanguageModel",
    "Module",
    "ModuleBatch",
    "Preferences",
    "Record",
    "SamplingTask",
    "Score",
    "StepOutput",
    "TextBatch",
    "TokenBatch",
    "chat",
    "export",
    "list_caches",
    "predict",
    "prune_caches",
    "train_agents",
]
