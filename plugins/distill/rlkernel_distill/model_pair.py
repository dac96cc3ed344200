"""A run's student and teacher, each loaded when it is first needed."""

import contextlib
import datetime
import functools
import sys
from collections.abc import Mapping
from typing import Any

import attrs
import torch
import transformers

import rlkernel
import rlkernel.torch
from rlkernel_distill import migrations
from rlkernel_distill.config import LEAST_BATCH_SIZE, DistillConfig
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.data.row_options import shared_by_rows
from rlkernel_distill.data.templates import ChatTemplateError
from rlkernel_distill.models.end_tokens import untrained_tokens
from rlkernel_distill.models.int8 import quantize_to_int8
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.models.limits import BatchLimits, default_limits
from rlkernel_distill.models.merging import merged
from rlkernel_distill.models.sources import ModelSource, vocabulary_difference
from rlkernel_distill.models.student import Student
from rlkernel_distill.teachers.cache import Cache, digest, root
from rlkernel_distill.teachers.endpoint import EndpointWriter, endpoint_cache
from rlkernel_distill.teachers.local import LocalWriter
from rlkernel_distill.teachers.logits import Teacher
from rlkernel_distill.teachers.writer import Writer

_LEAST_TOKENS = 32


class ModelPair:
    """``group_size`` is how many answers to each prompt an update samples, if it samples groups."""

    def __init__(self, options: DistillConfig, run: rlkernel.Run, group_size: int = 0) -> None:
        self.options, self.run, self._group_size = options, run, group_size
        if not sys.stderr.isatty():
            transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.student_source = ModelSource(
            "student",
            options.student,
            options.student_revision,
            rlkernel.torch.choose_device(options.student_device or run.device),
            options.student_dtype,
            options.student_quantization,
        )
        self.student_source.pin(run)
        self.recomputes = options.gradient_checkpointing
        self.shrinks = 0
        self._checkpoint: Mapping[str, torch.Tensor] | None = None

    @functools.cached_property
    def has_teacher_logits(self) -> bool:
        """Whether there is a teacher that is loaded here, and has the student's tokenizer."""
        if self._local_teacher is None or self.tokenizer_difference:
            return False
        if self.options.teacher_template_options:
            raise self._local_teacher.mistake(
                "reads rows in the student's chat template; use trainer.template_options"
            )
        return True

    @functools.cached_property
    def tokenizer_difference(self) -> str | None:
        """How a local teacher's tokenizer differs from the student's, if it does."""
        teacher = self._local_teacher
        return vocabulary_difference(self.student_source, teacher) if teacher else None

    @property
    def teacher_source(self) -> ModelSource:
        """Whose logits to use. The untrained student stands in, for the modules that allow it."""
        teacher = self._local_teacher if self.has_teacher_logits else None
        return teacher or self.student_source

    @functools.cached_property
    def limits(self) -> BatchLimits:
        options, sources = self.options, filter(None, [self.student_source, self._local_teacher])
        configs = [source.config for source in sources]
        limits = default_limits(self.student_source.device, configs, options.max_length)
        # Each batch of samples pays for every decoding step.
        samples = (options.batch_size or LEAST_BATCH_SIZE) * self._group_size
        return attrs.evolve(
            limits,
            tokens=options.micro_batch_tokens or limits.tokens,
            logits=options.head_tokens or limits.logits,
            sequences=options.generation_batch_size or max(limits.sequences, samples),
        )

    @functools.cached_property
    def encoder(self) -> Encoder:
        configured = self.options.template_options
        encoder = self._encoder(configured, self.student_source, self.teacher_source)
        encoder.template.set_defaults(shared_by_rows(self.run, configured))
        return encoder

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
            student.model.activation_checkpointing_enable()
        if self._checkpoint is not None:
            student.load_state(self._checkpoint)
            self._checkpoint = None
        return student

    @functools.cached_property
    def teacher(self) -> Teacher:
        """For logits."""
        return self._teacher(self.teacher_source, self.encoder, self._width)

    @functools.cached_property
    def writer(self) -> Writer:
        """The teacher, for answers."""
        options = self.options
        sampling = options.max_new_tokens, options.sampling_temperature
        if options.endpoint and options.teacher:
            # Even an opened run keeps these answers: they cost money, and it has had --trust.
            cache = endpoint_cache(options.endpoint, options.teacher, options.cache.folder)
            return EndpointWriter(options.endpoint, options.teacher, cache, *sampling)
        if self.has_teacher_logits:
            return LocalWriter(self.teacher, self.encoder, True, *sampling)
        if (source := self._local_teacher) is None:
            raise rlkernel.InputError("this run has no teacher")
        try:
            encoder = self._encoder(options.teacher_template_options, source)
        except ChatTemplateError as error:
            problem = error.problem.replace("trainer.template_", "trainer.teacher_template_")
            raise rlkernel.InputError(f"the teacher's chat template {problem}") from None
        return LocalWriter(self._teacher(source, encoder, source.width), encoder, False, *sampling)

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
        options = attrs.evolve(self.options, **changes, teacher=None, endpoint=None)
        pair = ModelPair(options, self.run, self._group_size)
        pair._checkpoint = self._checkpoint
        return pair

    def student_to_merge(self) -> Student:
        """The restored student in float32, with any 4-bit weights expanded to what they mean."""
        pair = self.student_only(student_dtype="float32", student_device="cpu", fast=False)
        pair.student_source = attrs.evolve(pair.student_source, dequantized=True)
        return pair.student

    def shrink(self) -> bool:
        """Halve the micro-batch; once it is down to single rows, recompute activations."""
        limits = self.limits
        if limits.tokens > _LEAST_TOKENS:
            limits.tokens //= 2
            limits.logits = max(limits.logits // 2, min(limits.logits, _LEAST_TOKENS))
            limits.sequences = max(limits.sequences // 2, 1)
        elif not self.recomputes and self.student.model.supports_gradient_checkpointing:
            self.recomputes = True
            self.student.model.activation_checkpointing_enable()
        else:
            return False
        self.shrinks += 1
        return True

    @functools.cached_property
    def _local_teacher(self) -> ModelSource | None:
        options = self.options
        if options.teacher is None or options.endpoint:
            return None
        return ModelSource(
            "teacher",
            options.teacher,
            options.teacher_revision,
            rlkernel.torch.choose_device(options.teacher_device or self.run.device),
            options.teacher_dtype,
            options.teacher_quantization,
        )

    @property
    def _width(self) -> int:
        return min(self.student_source.width, self.teacher_source.width)

    def _encoder(self, template_options: Mapping[str, Any], *readers: ModelSource) -> Encoder:
        """With the first reader's tokenizer, for rows that fit them all."""
        limits = [self.options.max_length, *(source.context for source in readers)]
        # Some templates print the date. It must not move between a run and its resume.
        created = rlkernel.RunDirectory(self.run.directory).record()["created"]
        date = datetime.datetime.fromisoformat(created).date()
        encoder = Encoder(readers[0].tokenizer, min(filter(None, limits)), template_options, date)
        encoder.template.wording = migrations.wording_of(self.run)
        return encoder

    def _teacher(self, source: ModelSource, encoder: Encoder, width: int) -> Teacher:
        options, folder = self.options, None
        quantized = [source.quantization] if source.quantization else []
        # A run that is only being opened may be a stranger's, so it names no place to write.
        if options.cache.enabled and self.run.training:
            key = source.fingerprint(), source.precision, width, options.fast, encoder.max_length
            folder = root(options.cache.folder) / digest((*key, encoder.stops, *quantized))
        terms = [*self.run.config.losses.values(), *options.modules.values()]
        temperatures = {float(getattr(term.instance, "temperature", None) or 1) for term in terms}
        precision = source.quantization or str(source.precision).removeprefix("torch.")
        return Teacher(
            functools.partial(self._load_teacher, source, encoder, width),
            Cache(folder, f"{source.name} ({precision})"),
            options.cache.top_k if options.cache.enabled else None,
            tuple(sorted({1.0, *temperatures})),
            self.student_source.device,
        )

    def _load_teacher(self, source: ModelSource, encoder: Encoder, width: int) -> LanguageModel:
        self.run.log.info("load_teacher", message=f"Loading the teacher, {source.name}")
        with torch.random.fork_rng(devices=[]):  # Whether the cache was full must change nothing.
            model = source.load(source.precision).requires_grad_(False)
        teacher = LanguageModel(model, encoder, self.limits, source.precision, width)
        is_new = self.run.training and self.run.step == 0 and source.role == "teacher"
        if is_new and (tokens := untrained_tokens(model, encoder.stops)):
            raise source.mistake(
                f"was never trained on the end token {encoder.tokenizer.decode(tokens[:1])}, so it "
                "would teach the student not to stop. Choose an instruction-tuned teacher, or "
                "learn from the rows alone with trainer.teacher=null"
            )
        self._prepare(teacher, "teacher")
        if source.quantization == "int8":  # Only now: its rounding would fail the check above.
            quantize_to_int8(model, encoder.tokenizer)
        return teacher

    def _prepare(self, model: LanguageModel, role: str) -> None:
        if self.options.fast and (reason := model.enable_fast_path()):
            message = f"The {role} takes the plain, slower path, because {reason}"
            self.run.log.warning("plain_path", message=message, model=role)
