"""A run's student and teacher, each loaded when it is first needed."""

import contextlib
import datetime
import functools
import sys
from collections.abc import Mapping
from typing import Any

import attrs
import platformdirs
import torch
import transformers

import rlkernel
import rlkernel.torch
from rlkernel_distill.config import DistillConfig
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.models.cache import Cache, digest
from rlkernel_distill.models.end_tokens import end_token_warning
from rlkernel_distill.models.language_model import BatchLimits, LanguageModel
from rlkernel_distill.models.merging import merged
from rlkernel_distill.models.sources import ModelSource, require_one_vocabulary
from rlkernel_distill.models.student import Student
from rlkernel_distill.models.teacher import Teacher

_LEAST_TOKENS = 32


class ModelPair:
    def __init__(self, options: DistillConfig, run: rlkernel.Run) -> None:
        self.options, self.run = options, run
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.student_source = ModelSource(
            "student",
            options.student,
            options.student_revision,
            rlkernel.torch.choose_device(options.student_device or run.device),
            options.student_dtype,
        )
        self.student_source.pin(run)
        on_cpu = self.student_source.device == "cpu"
        # A CPU multiplies matrices a quarter faster at 500 rows than at 250.
        limits = (
            BatchLimits(384, 128, 32, teacher_micro_batches=3)
            if on_cpu
            else BatchLimits(2048, 512, 32)
        )
        self.limits = attrs.evolve(limits, tokens=options.micro_batch_tokens or limits.tokens)
        if options.algorithm == "grpo":  # Each batch of samples pays for every decoding step.
            samples = options.batch_size * options.group_size
            self.limits.sequences = max(limits.sequences, samples)
        self.recomputes = options.gradient_checkpointing
        self.shrinks = 0
        self._checkpoint: Mapping[str, torch.Tensor] | None = None

    @functools.cached_property
    def teacher_source(self) -> ModelSource:
        """With no teacher, the untrained student stands in for the modules that allow it."""
        options = self.options
        if options.teacher is None:
            return self.student_source
        device = rlkernel.torch.choose_device(options.teacher_device or self.run.device)
        source = ModelSource(
            "teacher", options.teacher, options.teacher_revision, device, options.teacher_dtype
        )
        require_one_vocabulary(self.student_source, source)
        return source

    @functools.cached_property
    def encoder(self) -> Encoder:
        limits = [self.options.max_length, *(source.context for source in self._sources)]
        # Some templates print the date. It must not move between a run and its resume.
        created = rlkernel.RunDirectory(self.run.directory).record()["created"]
        return Encoder(
            self.student_source.tokenizer,
            min(filter(None, limits)),
            self.options.template_options,
            datetime.datetime.fromisoformat(created).date(),
        )

    @functools.cached_property
    def student(self) -> Student:
        student = Student(
            self.student_source,
            self.options.train,
            self.options.lora,
            self.encoder,
            self.limits,
            self._width,
        )
        self._prepare(student, "student")
        if self.recomputes:
            student.recompute_activations()
        if self._checkpoint is not None:
            student.load_state(self._checkpoint)
            self._checkpoint = None
        return student

    @functools.cached_property
    def teacher(self) -> Teacher:
        options, source = self.options, self.teacher_source
        folder = None
        # A run that is only being opened may be a stranger's, so it names no place to write.
        if options.cache.enabled and self.run.training:
            root = options.cache.folder or platformdirs.user_cache_path("rlkernel") / "distill"
            key = source.fingerprint(), source.precision, self._width, options.fast
            folder = root / digest((*key, self.encoder.max_length, self.encoder.stops))
        terms = [*self.run.config.losses.values(), *options.modules.values()]
        temperatures = {float(getattr(term.instance, "temperature", None) or 1) for term in terms}
        return Teacher(
            self._load_teacher,
            Cache(folder),
            options.cache.top_k if options.cache.enabled else None,
            tuple(sorted({1.0, *temperatures})),
            self.student_source.device,
        )

    def sampling(self) -> contextlib.AbstractContextManager[None]:
        """Sample faster in the block, for a copy of the weights, unless memory is short."""
        quickly = self.options.fast and not self.shrinks
        return merged(self.student.model) if quickly else contextlib.nullcontext()

    def unload_teacher(self) -> None:
        if "teacher" in vars(self):
            self.teacher.unload()

    def restore(self, weights: Mapping[str, torch.Tensor]) -> None:
        """Give the student these weights, but do not load it before the teacher's turn."""
        if "student" in vars(self):
            self.student.load_state(weights)
        else:
            self._checkpoint = weights

    def student_only(self, **changes: Any) -> "ModelPair":
        """The restored student, not yet loaded, with other options and no need of the teacher."""
        changes |= {"teacher": None, "on_policy": 0, "teacher_writes": "nothing"}
        pair = ModelPair(attrs.evolve(self.options, **changes), self.run)
        pair._checkpoint = self._checkpoint
        return pair

    def shrink(self) -> bool:
        """Halve the micro-batch; once it is down to single rows, recompute activations."""
        limits = self.limits
        if limits.tokens > _LEAST_TOKENS:
            limits.tokens //= 2
            limits.logits = max(limits.logits // 2, _LEAST_TOKENS)
            limits.sequences = max(limits.sequences // 2, 1)
        elif not self.recomputes and self.student.model.supports_gradient_checkpointing:
            self.recomputes = True
            self.student.recompute_activations()
        else:
            return False
        self.shrinks += 1
        return True

    @property
    def _sources(self) -> tuple[ModelSource, ModelSource]:
        return self.student_source, self.teacher_source

    @property
    def _width(self) -> int:
        return min(source.width for source in self._sources)

    def _load_teacher(self) -> LanguageModel:
        source = self.teacher_source
        self.run.log.info("load_teacher", message=f"Loading the teacher, {source.name}")
        with torch.random.fork_rng(devices=[]):  # Whether the cache was full must change nothing.
            model = source.load(source.precision).requires_grad_(False)
        teacher = LanguageModel(model, self.encoder, self.limits, source.precision, self._width)
        self._prepare(teacher, "teacher")
        return teacher

    def _prepare(self, model: LanguageModel, role: str) -> None:
        stands_in = role == "teacher" and self.options.teacher is None
        if self.run.training and not stands_in and (message := end_token_warning(model, role)):
            self.run.log.warning("untrained_end_token", message=message, model=role)
        if self.options.fast and (reason := model.enable_fast_path()):
            message = f"The {role} takes the plain, slower path, because {reason}"
            self.run.log.warning("plain_path", message=message, model=role)
