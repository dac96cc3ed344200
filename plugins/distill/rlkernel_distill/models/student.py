"""The student model: its trainable weights, and the ways to save them."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import peft
import torch
import transformers
from transformers.pytorch_utils import Conv1D

import rlkernel
from rlkernel_distill.data.encoding import Encoder, Example
from rlkernel_distill.data.spool import Spool
from rlkernel_distill.models.adapters import Adapter
from rlkernel_distill.models.end_tokens import (
    TOKEN_ROWS,
    TOKEN_ROWS_LR_SCALE,
    TokenRows,
    fuse_token_rows,
    trainable_rows,
)
from rlkernel_distill.models.fused_lora import fuse_lora
from rlkernel_distill.models.language_model import LanguageModel, without_cudnn_attention
from rlkernel_distill.models.limits import BatchLimits
from rlkernel_distill.models.lora import Lora, Trainable
from rlkernel_distill.models.sources import ModelSource
from rlkernel_distill.models.targets import excluded_layers, towers

_INITIAL, _FINE_TUNED = "initial/", "fine_tuned/"


class Student(LanguageModel):
    def __init__(
        self,
        source: ModelSource,
        train: Trainable,
        lora: Lora,
        encoder: Encoder,
        limits: BatchLimits,
        width: int,
    ) -> None:
        whole = train == "all"
        model = source.load(torch.float32 if whole else source.precision)
        self.source = source
        self.token_rows = _token_rows(model, train, lora, encoder)
        """The untrained end tokens whose rows learn beside the adapter, by their layer."""
        self.adapted = (
            None if whole else _add_lora(model, train, lora, source.revision, self.token_rows)
        )
        super().__init__(model, encoder, limits, source.precision, width)
        self.weights: dict[str, torch.nn.Parameter] = {
            name: weight for name, weight in model.named_parameters() if weight.requires_grad
        }
        for weight in self.weights.values():
            weight.data = weight.data.float()  # Small steps would round away in 16 bits.
        self._warm_started = False
        self._fine_tuned: Spool[torch.Tensor] | None = None
        self._rows_lr_scale = TOKEN_ROWS_LR_SCALE
        self._keep_as_initial()
        self._training_modules = [
            module
            for name, module in model.eval().named_modules()
            if "lora_dropout" in name or isinstance(module, transformers.GradientCheckpointingLayer)
        ]

    def parameter_groups(self) -> list[dict[str, Any]]:
        """The weights, as an optimiser takes them."""
        rows = [weight for name, weight in self.weights.items() if TOKEN_ROWS in name]
        rest = [weight for name, weight in self.weights.items() if TOKEN_ROWS not in name]
        groups: list[dict[str, Any]] = [{"params": rest}]
        return [*groups, {"params": rows, "lr_scale": self._rows_lr_scale}] if rows else groups

    def enable_fast_path(self) -> str | None:
        fuse_lora(self.model)
        fuse_token_rows(self.model)
        return super().enable_fast_path()

    @contextlib.contextmanager
    def learning(self) -> Iterator[None]:
        """Enter training mode for activation checkpointing and LoRA's dropout, if grad is on.

        The backward pass belongs in the block too, as checkpointing runs attention again in it.
        """
        for module in self._training_modules:
            module.training = torch.is_grad_enabled()
        try:
            with without_cudnn_attention():
                yield
        finally:
            for module in self._training_modules:
                module.training = False

    @contextlib.contextmanager
    def detached_states(self, examples: Sequence[Example]) -> Iterator[torch.Tensor]:
        """Yield ``states``, detached, so that only one chunk of logits need be held at a time.

        In the block, call ``backward`` on each chunk's loss. The body then has one backward pass.
        """
        with self.learning():
            states = self.states(examples)
            leaf = states.detach().requires_grad_(states.requires_grad)
            yield leaf
            if leaf.grad is not None:
                torch.autograd.backward(states, leaf.grad)

    def untrained(self) -> contextlib.AbstractContextManager[None]:
        """Use the weights that training began with, for the length of the block."""
        return self._using(self._initial)

    def keep_as_fine_tuned(self) -> None:
        """Mark the end of fine-tuning, in a run that goes on to learn from rewards."""
        self._fine_tuned = self._copy()

    @property
    def was_fine_tuned(self) -> bool:
        return self._fine_tuned is not None or self._warm_started

    def fine_tuned(self) -> contextlib.AbstractContextManager[None]:
        """Use the weights at that mark, or else the initial ones, for the length of the block."""
        return self._using(self._fine_tuned or self._initial)

    def without_adapter(self) -> contextlib.AbstractContextManager[object]:
        """Be the base model, for the length of the block."""
        return self.untrained() if self.adapted is None else self.adapted.disable_adapter()

    def reference(self) -> contextlib.AbstractContextManager[object]:
        """As ``untrained``, but quicker where training began with an empty adapter."""
        return self.untrained() if self._warm_started else self.without_adapter()

    def start_from(self, adapter: Adapter) -> None:
        """Begin training with the weights of an adapter that peft saved."""
        own = peft.get_peft_model_state_dict(self.adapted, save_embedding_layers=False)
        rows = {name: weight for name, weight in own.items() if TOKEN_ROWS in name}
        # An adapter that left those rows alone starts them anew.
        weights = {**rows, **self._on_text(adapter.weights)}
        if _shapes(weights) != _shapes(own) or adapter.token_rows not in (None, self.token_rows):
            raise rlkernel.InputError(
                "trainer.initial_weights: the adapter does not fit; use the trainer.student, "
                "trainer.train and trainer.lora that it was trained with"
            )
        peft.set_peft_model_state_dict(self.adapted, weights)
        if adapter.token_rows:  # They are learnt. On a resume, the optimiser's state says so.
            self._rows_lr_scale = 1
        self._warm_started = True
        self._keep_as_initial()

    def state(self) -> dict[str, torch.Tensor]:
        """What a checkpoint holds: the weights, and earlier ones that cannot be made again."""
        earlier = {
            _INITIAL: self._initial if self._warm_started else None,
            _FINE_TUNED: self._fine_tuned,
        }
        state: dict[str, torch.Tensor] = dict(self.weights)
        for prefix, weights in earlier.items():
            state |= {
                prefix + name: each for name, each in zip(self.weights, weights or (), strict=False)
            }
        return state

    def load_state(self, state: Mapping[str, torch.Tensor]) -> None:
        def under(prefix: str) -> dict[str, torch.Tensor]:
            return {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}

        self._freeze([name for name in self.weights if TOKEN_ROWS in name and name not in state])
        if (initial := under(_INITIAL)) and not self._warm_started:
            self.assign(initial)
            self._warm_started = True
            self._keep_as_initial()
        marked = under(_FINE_TUNED)
        self._fine_tuned = Spool(marked[name].cpu() for name in self.weights) if marked else None
        self.assign({k: v for k, v in state.items() if not k.startswith((_INITIAL, _FINE_TUNED))})

    @contextlib.contextmanager
    def _using(self, weights: Iterable[torch.Tensor]) -> Iterator[None]:
        trained = {name: each.detach().to("cpu", copy=True) for name, each in self.weights.items()}
        self.assign(dict(zip(self.weights, weights, strict=True)))
        try:
            yield
        finally:
            self.assign(trained)

    def _on_text(self, weights: Mapping[str, torch.Tensor]) -> Mapping[str, torch.Tensor]:
        """Without any LoRA that an adapter has on the towers, where it is idle."""
        idle = [f"{name}." for name in towers(self.model)]
        return {k: v for k, v in weights.items() if not any(tower in k for tower in idle)}

    def _freeze(self, names: list[str]) -> None:
        """Stop training some weights, before any update. A run trains what its checkpoints hold."""
        for name in names:
            self.weights.pop(name).requires_grad_(False)
        if names:
            self._keep_as_initial()

    def _keep_as_initial(self) -> None:
        self._initial = self._copy()

    def _copy(self) -> Spool[torch.Tensor]:
        return Spool(each.detach().to("cpu", copy=True) for each in self.weights.values())

    @torch.no_grad()
    def assign(self, weights: Mapping[str, torch.Tensor]) -> None:
        if _shapes(weights) != _shapes(self.weights):
            raise self.source.mistake("does not fit the checkpoint, as it is now configured")
        for name, weight in self.weights.items():
            weight.copy_(weights[name])

    def merge(self) -> Any:
        """Return a model that needs no peft. An adapter is merged into this one for good."""
        return self.model if self.adapted is None else self.adapted.merge_and_unload()


def _shapes(weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}


def _token_rows(model: Any, train: Trainable, lora: Lora, encoder: Encoder) -> TokenRows:
    """None, if the output layer learns anyway."""
    head = model.get_output_embeddings().weight
    sharing = (name for name, layer in model.named_modules() if getattr(layer, "weight", 0) is head)
    adapted = any(name.rpartition(".")[2] in (lora.layers or ()) for name in sharing)
    return trainable_rows(model, encoder.stops) if train == "lora" and not adapted else None


def _add_lora(
    model: Any, train: Trainable, lora: Lora, revision: str | None, token_rows: TokenRows
) -> Any:
    """Put LoRA layers into ``model``, and return peft's wrapper around it."""
    ends = (model.get_input_embeddings(), model.get_output_embeddings())
    saved = [name.rpartition(".")[2] for name, layer in model.named_modules() if layer in ends]
    embeddings = train == "lora_and_embeddings"
    config = peft.LoraConfig(
        task_type="CAUSAL_LM",
        revision=revision,
        r=lora.rank,
        lora_alpha=lora.alpha,
        lora_dropout=lora.dropout,
        target_modules=lora.layers or "all-linear",
        exclude_modules=excluded_layers(model, lora),
        fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in model.modules()),
        trainable_token_indices=token_rows,
        modules_to_save=saved if embeddings else None,
        ensure_weight_tying=embeddings and ends[0].weight is ends[1].weight,
    )
    try:
        return peft.get_peft_model(model, config)
    except ValueError as error:
        raise rlkernel.InputError(f"trainer.lora.layers: {error}") from None
