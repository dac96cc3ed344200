"""The teacher's outputs, live or from its cache. It is loaded only when it has to be asked."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import attrs
import filelock
import torch

import rlkernel
from rlkernel_distill.data.encoding import Example
from rlkernel_distill.models.head import Head
from rlkernel_distill.models.language_model import LanguageModel
from rlkernel_distill.teachers.cache import Cache, Entry, digest


@attrs.frozen(eq=False)
class TeacherOutput:
    logits: torch.Tensor
    """``(N, vocabulary)`` from a live teacher; ``(N, k)`` from the cache."""
    indices: torch.Tensor | None = None
    """``(N, k)``: the tokens whose logits the cache kept."""
    tails: Mapping[float, torch.Tensor] = attrs.Factory(dict)
    """By temperature, ``(N,)``: the log-sum-exp of all the other logits at that temperature."""

    def log_probs(self, temperature: float) -> torch.Tensor:
        if self.indices is None:
            return (self.logits / temperature).log_softmax(1)
        if temperature not in self.tails:
            raise rlkernel.InputError(
                f"the teacher cache has no temperature {temperature}: give the loss that asks for "
                "it an option `temperature`, or set trainer.cache.enabled=false"
            )
        tail = self.tails[temperature][:, None]
        return torch.cat([self.logits / temperature, tail], dim=1).log_softmax(1)


@attrs.define
class Teacher:
    """The teacher model, behind its cache.

    For training rows the cache holds the top-k logits and the mass of the rest. For test rows it
    holds the last hidden states and the LM head, which give the exact KL with the rest unloaded.
    """

    _loader: Callable[[], LanguageModel]
    cache: Cache
    top_k: int | None
    """``None`` for a teacher that stays loaded, and of which only written answers are kept."""
    temperatures: tuple[float, ...]
    """Those at which the mass outside the top is kept. 1 is always among them."""
    device: str
    """The student's, where the outputs are wanted."""
    _model: LanguageModel | None = None
    _prefetched: dict[Example, torch.Tensor] = attrs.Factory(dict)

    def load(self) -> LanguageModel:
        if self._model is None:
            self._model = self._loader()
        return self._model

    def unload(self) -> None:
        """Release the model, once the cache has its output layer."""
        with filelock.FileLock(self._head_file.with_suffix(".lock")):
            if not self._head_file.exists():
                self.load().head.save(self._head_file)
        self.release()

    def release(self) -> None:
        if self._model is not None:
            self._model, self._prefetched = None, {}
            gc.collect()
            torch.cuda.empty_cache()  # It does nothing where CUDA is not in use.

    @torch.no_grad()
    def prefetch(self, examples: Sequence[Example]) -> None:
        """Run one forward pass for examples that ``live`` will be asked about in several."""
        states = self.load().states(examples).split([len(each.supervised) for each in examples])
        self._prefetched = dict(zip(examples, states, strict=True))

    @torch.no_grad()
    def live(self, examples: Sequence[Example], size: int) -> Iterator[TeacherOutput]:
        """Every logit, for ``size`` supervised positions at a time."""
        if not self._prefetched.keys() >= set(examples):
            self.prefetch(examples)
        for states in torch.cat([self._prefetched[example] for example in examples]).split(size):
            yield TeacherOutput(self.load().logits(states).to(self.device))

    def outputs(self, examples: Sequence[Example], size: int) -> Iterator[TeacherOutput]:
        """What a loss is given, for ``size`` supervised positions at a time."""
        if self.top_k is None:
            yield from self.live(examples, size)
            return
        entries = self._cached(("top", self.top_k, self.temperatures), examples, self._top_k)
        logits, indices, tails = (
            torch.cat([entry[name] for entry in entries]).to(self.device).split(size)
            for name in ("logits", "indices", "tails")
        )
        for top, where, rest in zip(logits, indices, tails, strict=True):
            yield TeacherOutput(
                top, where.long(), dict(zip(self.temperatures, rest.T, strict=True))
            )

    def exact(self, examples: Sequence[Example], size: int, head: Head) -> Iterator[TeacherOutput]:
        """As ``live``, from the states in the cache."""
        for states in torch.cat([entry["states"] for entry in self.states(examples)]).split(size):
            yield TeacherOutput(head(states).to(self.device))

    def kept_mass(self, examples: Sequence[Example]) -> torch.Tensor:
        """``(N,)``: the probability of the top tokens at the highest temperature."""
        size = sum(len(example.supervised) for example in examples)
        return 1 - next(self.outputs(examples, size)).log_probs(max(self.temperatures))[:, -1].exp()

    def states(self, examples: Sequence[Example]) -> list[Entry]:
        return self._cached("states", examples, lambda states: {"states": states.clone()})

    def head(self) -> Head:
        return self._model.head if self._model else Head.load(self._head_file, self.device)

    @property
    def _head_file(self) -> Path:
        return self.cache.folder / "head.safetensors"

    @torch.no_grad()
    def _cached(
        self, kind: object, examples: Sequence[Example], keep: Callable[[torch.Tensor], Entry]
    ) -> list[Entry]:
        keys = [digest((kind, example.inputs, example.supervised)) for example in examples]
        if missing := {k: e for k, e in zip(keys, examples, strict=True) if k not in self.cache}:
            states = self.load().states(list(missing.values()))
            parts = states.split([len(example.supervised) for example in missing.values()])
            self.cache.add({key: keep(part) for key, part in zip(missing, parts, strict=True)})
        return [self.cache[key] for key in keys]

    def _top_k(self, states: torch.Tensor) -> Entry:
        assert self.top_k is not None
        parts = []
        for part in states.split(self.load().limits.logits):
            logits = self.load().logits(part)
            top, indices = logits.topk(min(self.top_k, logits.shape[1] - 1))
            rest = logits.scatter(1, indices, -torch.inf)
            tails = torch.stack([(rest / each).logsumexp(1) for each in self.temperatures], dim=1)
            parts.append({"logits": top, "indices": indices.int(), "tails": tails})
        return {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
