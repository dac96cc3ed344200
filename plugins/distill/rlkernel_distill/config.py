"""The options of the trainer ``distill``."""

from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
from attrs.validators import ge, gt, lt, optional

import rlkernel
from rlkernel_distill.agents import AgentType
from rlkernel_distill.models.lora import Lora, Trainable
from rlkernel_distill.modules.module import AnyModule, Module
from rlkernel_distill.teachers.endpoint_options import EndpointOptions

LEAST_BATCH_SIZE = 4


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
    """The options that every algorithm shares."""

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
    max_new_tokens: int = attrs.field(default=128, validator=gt(0))
    """The longest answer that either model writes."""
    sampling_temperature: float = attrs.field(default=1.0, validator=gt(0))
    """For the student's samples, and all but the teacher's first answer, which is greedy."""

    few_shot: int = attrs.field(default=3, validator=ge(0), metadata=rlkernel.ADJUSTABLE)
    """With rewards: the worked examples in the prompt of the closing table's baseline."""
    checks: bool = attrs.field(default=True, metadata=rlkernel.ADJUSTABLE)
    """End the evaluation with checks for collapse to a few answers, and for forgetting."""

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
    optimizer: Literal["adamw", "adafactor", "muon", "sgd"] = "adamw"
    """muon is for LoRA, and takes a higher learning rate than adamw."""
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
        if self.endpoint and self.teacher is None:
            raise ValueError("endpoint needs the name of a model there, as trainer.teacher")
        if self.student_quantization and self.train == "all":
            raise ValueError("4-bit weights cannot be trained; with student_quantization, use LoRA")
        if self.optimizer == "muon" and self.train != "lora":
            raise ValueError("muon is for train=lora; set optimizer=adamw, and lower learning_rate")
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
