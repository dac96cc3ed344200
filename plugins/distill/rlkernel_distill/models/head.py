"""The LM head: from a position's last hidden state to its logits."""

from pathlib import Path
from typing import Any

import attrs
import safetensors.torch
import torch

import rlkernel


@attrs.frozen
class Head:
    width: int
    """How many logits to keep: student and teacher may pad their vocabularies differently."""
    layer: torch.nn.Module = attrs.Factory(torch.nn.Identity)
    """On the plain path the states are logits already."""
    scale: float = 1.0
    cap: float = 0.0

    @classmethod
    def of(cls, model: Any, width: int) -> "Head":
        """The output layer, and what Cohere, Granite and Gemma models do after it."""
        config = vars(model.config.get_text_config())
        scale = (config.get("logit_scale") or 1.0) / (config.get("logits_scaling") or 1.0)
        cap = config.get("final_logit_softcapping") or 0.0
        return cls(width, model.get_output_embeddings(), scale, cap)

    def __call__(self, states: torch.Tensor) -> torch.Tensor:
        """``(N, width)`` float32 logits."""
        weight = next(self.layer.parameters(), states)
        logits: torch.Tensor = self.layer(states.to(weight))[:, : self.width].float()
        if self.scale != 1:
            logits = logits * self.scale
        return self.cap * torch.tanh(logits / self.cap) if self.cap else logits

    def save(self, path: Path) -> None:
        settings = torch.tensor([self.width, self.scale, self.cap], dtype=torch.float64)
        with rlkernel.write_aside(path) as partial:
            safetensors.torch.save_file({"settings": settings, **self.layer.state_dict()}, partial)

    @classmethod
    def load(cls, path: Path, device: str) -> "Head":
        tensors = safetensors.torch.load_file(path)
        width, scale, cap = tensors.pop("settings").tolist()
        if not tensors:
            return cls(int(width))
        outputs, inputs = tensors["weight"].shape
        layer = torch.nn.Linear(inputs, outputs, bias="bias" in tensors, device="meta")
        layer.load_state_dict(tensors, assign=True)
        return cls(int(width), layer.to(device).requires_grad_(False), scale, cap)
