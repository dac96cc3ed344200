"""The options of the trainer ``distill``."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
from attrs.validators import ge, gt, le, lt, optional

import rlkernel
from rlkernel_distill.agents import AgentType
from rlkernel_distill.models.lora import Lora, Trainable
from rlkernel_distill.modules.module import AnyModule, Module
from rlkernel_distill.teachers.endpoint_options import EndpointOptions

LEAST_BATCH_SIZE = 4
_ONLY_IN = {
    **dict.fromkeys(["on_policy", "teacher_writes"], ("distillation",)),
    **dict.fromkeys(["group_size", "steps_per_batch", "clip_range", "kl_weight"], ("grpo",)),
    "beta": ("dpo", "simpo"),
    "margin": ("simpo",),
}
_RECIPES = {
    "distillation": "the recipe distill/chat",
    "grpo": "the recipe distill/reward",
    "dpo": "the recipe distill/preferences",
    "simpo": "the algorithm simpo",
}


@attrs.frozen
class CacheOptions:
    enabled: bool = True
    """Ask the teacher about each row once, then unload it. Otherwise it stays, and is exact."""
    top_k: int = attrs.field(default=64, validator=gt(0))
    """Logits kept for each token. All the others count as one outcome."""
    folder: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Shared by all runs, and safe to delete between them. By default, in the user's cache."""


@attrs.define(kw_only=True)
class DistillConfig:
    algorithm: Literal["distillation", "grpo", "dpo", "simpo"] = "distillation"
    """distillation (SFT, with no teacher), grpo on rewards, or dpo or simpo on preferences."""
    student: rlkernel.NameOrPath
    """A causal language model: a name on the Hugging Face hub, or a folder."""
    student_revision: str | None = None
    """A branch, tag or commit on the hub."""
    student_dtype: Literal["auto", "float32", "bfloat16"] = attrs.field(
        default="auto", metadata=rlkernel.ADJUSTABLE
    )
    """auto is what the device is fast at. Weights that are trained are always float32."""
    student_device: str | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """By default, the run's device."""
    student_quantization: Literal["nf4"] | None = None
    """nf4 keeps the frozen weights in 4 bits (QLoRA). It needs the extra `qlora`."""
    teacher: rlkernel.NameOrPath | None = None
    """A model like the student, or its name at the `endpoint`. With none, this is fine-tuning."""
    teacher_revision: str | None = None
    teacher_dtype: Literal["auto", "float32", "bfloat16", "float16"] = attrs.field(
        default="auto", metadata=rlkernel.ADJUSTABLE
    )
    teacher_device: str | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    teacher_quantization: Literal["nf4", "int8"] | None = attrs.field(
        default=None, metadata=rlkernel.ADJUSTABLE
    )
    """nf4 is smallest, as for the student. int8, for a CPU, is faster and more exact."""
    teacher_template_options: dict[str, Any] = attrs.Factory(dict)
    """As `template_options`, for a teacher with another tokenizer, and so its own template."""
    endpoint: EndpointOptions | None = None
    """An OpenAI-compatible server that runs the teacher, as in {base_url: URL}."""
    cache: CacheOptions = CacheOptions()

    data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Rows in JSON Lines, JSON, CSV or Parquet. By default, a small model-written sample."""
    test_data: Path | None = attrs.field(default=None, metadata=rlkernel.ADJUSTABLE)
    """Test on this file's test rows, or on all of it. Its prompts are left out of training."""
    validation_share: float = attrs.field(default=0.05, validator=[ge(0), lt(0.5)])
    """Held out to choose the best checkpoint, up to 64 prompts, unless the file marks some."""
    test_share: float = attrs.field(default=0.1, validator=[ge(0), lt(0.5)])
    """Held out to evaluate on, up to 256 prompts, unless there are test rows already."""
    max_length: int = attrs.field(default=1024, validator=ge(8))
    """Tokens in a row. A longer one loses the start of its prompt first, and then its end."""
    template_options: dict[str, Any] = attrs.Factory(dict)
    """Variables of the chat template, as in {enable_thinking: false}. They are saved with it."""
    on_policy: float = attrs.field(default=0.0, validator=[ge(0), le(1)])
    """The share of updates in which the student writes the answers and the teacher grades them."""
    teacher_writes: Literal["nothing", "missing", "all"] = "nothing"
    """Which answers the teacher writes, in place of the rows' own."""
    best_of: int | None = attrs.field(default=None, validator=optional(gt(0)))
    """With rewards, the teacher writes this many answers, by default 4, and the best is kept."""
    min_reward: float | None = None
    """A row is left out if the teacher's best answer has a lower total reward than this."""
    max_new_tokens: int = attrs.field(default=128, validator=gt(0))
    """The longest answer that either model writes."""
    sampling_temperature: float = attrs.field(default=1.0, validator=gt(0))
    """For the student's samples, and all but the teacher's first answer, which is greedy."""

    few_shot: int = attrs.field(default=3, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """With rewards: the worked examples in the prompt of the closing table's baseline."""

    group_size: int = attrs.field(default=8, validator=ge(2))
    """GRPO: completions sampled for each prompt."""
    steps_per_batch: int = attrs.field(default=1, validator=gt(0))
    """GRPO: optimiser steps on each batch of samples."""
    clip_range: float = attrs.field(default=0.2, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """GRPO: how far those steps may move a token's probability ratio from 1."""
    kl_weight: float = attrs.field(default=0.0, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """GRPO: the weight of the KL to the model without its adapter, which TRL calls beta."""
    beta: float | None = attrs.field(default=None, validator=optional(gt(0)))
    """Scales the implicit reward: by default 0.1 in DPO, and 2 in SimPO."""
    margin: float = attrs.field(default=1.0, validator=ge(0))
    """SimPO: the target for the chosen reply's margin in reward."""

    initial_weights: Path | None = None
    """A finished run, or a LoRA adapter's folder, to start from. Only its weights are read."""
    train: Trainable = "lora"
    """Which of the student's weights learn. all gives a whole model, and wants a lower rate."""
    lora: Lora = attrs.Factory(Lora)
    epochs: int | None = attrs.field(
        default=None, validator=optional(gt(0)), metadata=rlkernel.ADJUSTABLE
    )
    """Passes over the training rows. By default one, unless `stop` sets a limit."""
    batch_size: int | None = attrs.field(default=None, validator=optional(gt(0)))
    """The most rows in a micro-batch, or prompts in GRPO. By default 4; on CUDA, up to 64."""
    accumulation: int = attrs.field(default=1, validator=gt(0))
    """An update learns from batch_size × accumulation rows on each rank."""
    optimizer: Literal["adamw", "adafactor", "sgd"] = "adamw"
    learning_rate: float = attrs.field(default=5e-4, validator=gt(0), metadata=rlkernel.ADJUSTABLE)
    """At its peak."""
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    """How the rate falls to zero over the run."""
    warmup_updates: int = attrs.field(default=2, validator=ge(0))
    """The rate climbs over these."""
    weight_decay: float = attrs.field(default=0.0, validator=ge(0))
    max_grad_norm: float = attrs.field(default=1.0, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """A longer gradient is clipped to this. 0 turns clipping off."""

    fast: bool = attrs.field(default=True, metadata=rlkernel.ADJUSTABLE)
    """Pack rows and run the output head only where it is needed, if a check at start-up agrees."""
    micro_batch_tokens: int | None = attrs.field(
        default=None, validator=optional(gt(0)), metadata=rlkernel.ADJUSTABLE
    )
    """The most tokens in a forward pass of several rows: by default, 384 to 1,024 on a CPU."""
    head_tokens: int | None = attrs.field(
        default=None, validator=optional(gt(0)), metadata=rlkernel.ADJUSTABLE
    )
    """The most positions whose logits are held at a time: by default, 128 on a CPU."""
    generation_batch_size: int | None = attrs.field(
        default=None, validator=optional(gt(0)), metadata=rlkernel.ADJUSTABLE
    )
    """Answers written side by side: 32 on a CPU. On CUDA, these three follow from its memory."""
    gradient_checkpointing: bool = attrs.field(default=False, metadata=rlkernel.ADJUSTABLE)
    """Recompute activations in the backward pass: much less memory, for a second forward pass."""

    modules: dict[
        str, Annotated[rlkernel.Component[AnyModule], rlkernel.Kind("modules", weighted=True)]
    ] = attrs.Factory(dict)
    """Skills. Each key is a module's name, or any label with `use: NAME`."""
    agents: dict[str, AgentType] = attrs.Factory(dict)
    """Named sets of module weights and data."""
    agent: str | None = None
    """The one among `agents` to train."""

    def __attrs_post_init__(self) -> None:
        if self.teacher is None and (self.on_policy or self.teacher_writes != "nothing"):
            raise ValueError("on_policy and teacher_writes need trainer.teacher")
        if self.teacher_writes == "nothing" and (self.best_of or self.min_reward is not None):
            raise ValueError("best_of and min_reward need trainer.teacher_writes=missing, or all")
        if self.endpoint and self.teacher is None:
            raise ValueError("endpoint needs the name of a model there, as trainer.teacher")
        if self.student_quantization and self.train == "all":
            raise ValueError("4-bit weights cannot be trained; with student_quantization, use LoRA")
        fields = attrs.fields_dict(DistillConfig)
        for name, algorithms in _ONLY_IN.items():
            if self.algorithm not in algorithms and getattr(self, name) != fields[name].default:
                raise ValueError(
                    f"{name} is for {_RECIPES[algorithms[0]]}, and not {self.algorithm}"
                )
        if self.initial_weights and self.train == "all":
            raise ValueError(
                "initial_weights is an adapter; with train=all, give it as the student"
            )
        for label, module in self.modules.items():
            if not isinstance(module.instance, Module):
                raise ValueError(f"modules.{label} must be a subclass of rlkernel_distill.Module")
        if self.agent is not None and self.agent not in self.agents:
            hint = rlkernel.suggest(self.agent, self.agents)
            raise ValueError(f"there is no agent {self.agent!r}; {hint}")
        for name, agent in self.agents.items():
            agent.check(name, self.modules)

    @property
    def learns_references(self) -> bool:
        """Whether a row's `answer` is trained. If a model writes the answers, it is for rewards."""
        return not self.on_policy and self.teacher_writes == "nothing"

    def needs_logits(self, losses: Mapping[str, rlkernel.Component[Any]]) -> str | None:
        """Why a teacher that gives only text will not do, if it will not."""
        users = [
            f"losses.{k}" for k, v in losses.items() if getattr(v.instance, "needs_teacher", 0)
        ]
        users += ["trainer.on_policy"] * bool(self.on_policy)
        users += [self.algorithm] * (self.algorithm != "distillation")
        if users:
            return f"it has no logits for {users[0]}, and can only write answers for distill/chat"
        if self.teacher_writes == "nothing":
            return "it can only write answers: set trainer.teacher_writes=missing, or all"
        return None

    @staticmethod
    def no_teacher() -> dict[str, Any]:
        """The options that say how the teacher is used, as they are when there is none."""
        fields = attrs.fields_dict(DistillConfig)
        names = ["teacher", "endpoint", "on_policy", "teacher_writes", "best_of", "min_reward"]
        return {name: fields[name].default for name in names}
