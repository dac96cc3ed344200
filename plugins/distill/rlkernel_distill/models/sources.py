"""Finding and loading models, by hub name or folder. None of their own code is ever run."""

import copy
import functools
import importlib.util
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import attrs
import huggingface_hub
import torch
import transformers

import rlkernel
import rlkernel.hub
import rlkernel.torch

TOKENIZER_FILES = (
    "added_tokens.json",
    "merges.txt",
    "special_tokens_map.json",
    "spiece.model",
    "tokenizer.model",
    "vocab.json",
)
"""What a tokenizer may have come with, beside the files that transformers saves."""
PROCESSOR_FILES = (
    "preprocessor_config.json",
    "processor_config.json",
    "video_preprocessor_config.json",
)
"""How a multimodal model reads images and sound."""


@attrs.frozen(slots=False)
class ModelSource:
    role: str
    """``student`` or ``teacher``."""
    name: str
    revision: str | None
    device: str
    dtype: str
    quantization: str | None = None
    dequantized: bool = False
    """Round the weights to 4 bits, as ``quantization`` says, and then load them as floats."""

    def __attrs_post_init__(self) -> None:
        if self.quantization == "int8" and self.device != "cpu":
            raise self.mistake(f"can be int8 only on a CPU; on {self.device}, use nf4")

    @property
    def precision(self) -> torch.dtype:
        return rlkernel.torch.choose_precision(self.dtype, self.device)

    @functools.cached_property
    def config(self) -> Any:
        return self._fetch(transformers.AutoConfig)

    @functools.cached_property
    def tokenizer(self) -> Any:
        tokenizer = self._fetch(transformers.AutoTokenizer)
        if tokenizer.eos_token is None or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise self.mistake("has no tokenizer with a vocabulary and an end-of-text token")
        return tokenizer

    @property
    def width(self) -> int:
        return int(self.config.get_text_config().vocab_size)

    @property
    def context(self) -> int | None:
        return getattr(self.config.get_text_config(), "max_position_embeddings", None)

    def load(self, dtype: torch.dtype) -> Any:
        # On a GPU, transformers would download kernels from the hub and run them. For a model in
        # eval mode, as ours always are, it picks those that may have no backward pass.
        options = {"dtype": dtype, "device_map": self.device, "use_kernels": False}
        if self.quantization == "nf4":
            options["quantization_config"] = self._nf4(dtype)
        # Left to itself, a model's config.json could name an attention kernel to download.
        model = self._fetch(transformers.AutoModelForCausalLM, attn_implementation=None, **options)
        if self.quantization == "nf4" and self.dequantized:
            return model.dequantize().eval()
        for layer in model.modules():
            # bitsandbytes would repack such a layer for inference, in a form with no backward pass.
            if hasattr(layer, "support_avx512bf16_for_cpu"):
                layer.support_avx512bf16_for_cpu = False
        return model.eval()

    def require_layers(self, wanted: Iterable[str]) -> None:
        """Check the architecture, and some of its layers' names, without loading any weights."""
        loader: Any = transformers.AutoModelForCausalLM
        try:
            with torch.device("meta"):
                config = copy.deepcopy(self.config)
                skeleton = loader.from_config(
                    config, trust_remote_code=False, attn_implementation="eager"
                )
        except ImportError as error:  # Gemma 3n's vision tower is from timm.
            cause = " ".join(str(error).split())
            raise self.mistake(f"needs another package: {cause}") from error
        except ValueError as error:
            cause = str(error).partition("\n")[0]
            raise self.mistake(f"is not a causal language model: {cause}") from error
        names = [f".{name}" for name, _ in skeleton.named_modules()]
        for layer in wanted:
            if not any(name.endswith(f".{layer}") for name in names):
                known = {name.rpartition(".")[2] for name in names if name[-1].isalpha()}
                hint = rlkernel.suggest(layer, known)
                raise rlkernel.InputError(f"trainer.lora.layers: there is no {layer!r}; {hint}")

    def folder(self) -> Path:
        """Where the config and the files of the tokenizer and processor are."""
        if Path(self.name).is_dir():
            return Path(self.name)
        wanted = ["config.json", *TOKENIZER_FILES, *PROCESSOR_FILES]
        return Path(self._ask(huggingface_hub.snapshot_download, allow_patterns=wanted))

    def fingerprint(self) -> object:
        """Changes when the weights do: a hub's commit, or a folder's files."""
        if not Path(self.name).is_dir():
            return self.name, self.folder().name
        files = ((file.name, file.stat()) for file in sorted(Path(self.name).iterdir()))
        return self.name, [(name, stat.st_size, stat.st_mtime_ns) for name, stat in files]

    def pin(self, run: rlkernel.Run) -> None:
        """Pin a folder's weights. Not a hub's commit, which a new model card changes too."""
        if Path(self.name).is_dir():
            files = sorted(Path(self.name).glob("*.safetensors"))
            run.pin(f"trainer.{self.role}", rlkernel.digest(files), self.name)

    def mistake(self, problem: str) -> rlkernel.InputError:
        return rlkernel.InputError(f"trainer.{self.role}: {self.name} {problem}")

    def _nf4(self, dtype: torch.dtype) -> Any:
        """QLoRA's format (Dettmers et al., 2023): 4-bit NormalFloat, with quantised scales."""
        if importlib.util.find_spec("bitsandbytes") is None:
            raise self.mistake('needs bitsandbytes for nf4: pip install "./plugins/distill[qlora]"')
        return transformers.BitsAndBytesConfig(  # type: ignore[no-untyped-call]
            load_in_4bit=True,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_use_double_quant=True,
            bnb_4bit_compute_dtype=dtype,
        )

    def _fetch(self, loader: Any, **options: Any) -> Any:
        return self._ask(loader.from_pretrained, trust_remote_code=False, **options)

    def _ask(self, load: Callable[..., Any], **options: Any) -> Any:
        with rlkernel.hub.fetching(self.name, what=f"trainer.{self.role}: {self.name}"):
            return load(self.name, revision=self.revision, **options)


def vocabulary_difference(student: ModelSource, teacher: ModelSource) -> str | None:
    """In words, if one token number means two things to a pair. Their KL would then be noise."""
    theirs = teacher.tokenizer.get_vocab()
    ours = student.tokenizer.get_vocab()
    differing = sum(theirs.get(token) != number for token, number in ours.items())
    return f"{differing:,} of {len(ours):,} tokens differ" if differing else None
