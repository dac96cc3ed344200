"""Running a causal language model on examples, by the fastest path that is right for it."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import torch
from torch.utils.checkpoint import checkpoint

import rlkernel
from rlkernel_distill.data.encoding import Encoder, Example, Tokens
from rlkernel_distill.models import decoding, packing
from rlkernel_distill.models.head import Head
from rlkernel_distill.models.kv_cache import KVCache
from rlkernel_distill.models.limits import BatchLimits

_PROBE = "The ferry leaves at nine, so we ate early and walked down to the harbour in the rain."
_WINDOWS = ("sliding_window", "attention_chunk_size")

_Path: TypeAlias = Callable[[Sequence[Example]], torch.Tensor]
_Probed: TypeAlias = tuple[torch.Tensor, torch.Tensor | None]


@contextlib.contextmanager
def without_cudnn_attention() -> Iterator[None]:
    """Keep torch from choosing cuDNN's attention, as it prefers to on an H100.

    Under an explicit mask, that plans anew for each length and can give NaN gradients
    (pytorch#196678).
    """
    enabled = torch.backends.cuda.cudnn_sdp_enabled()  # type: ignore[no-untyped-call]
    torch.backends.cuda.enable_cudnn_sdp(False)
    try:
        yield
    finally:
        torch.backends.cuda.enable_cudnn_sdp(enabled)


def _seed(device: torch.device, seed: int) -> None:
    """Seed one device's RNG. ``torch.manual_seed`` would seed them all."""
    state = torch.Generator(device).manual_seed(seed).get_state()
    if device.type == "cpu":
        torch.set_rng_state(state)
    else:
        torch.get_device_module(device).set_rng_state(state, device)


def _short_rope(rope: Mapping[str, Any]) -> float:
    """The length past which one row makes LongRoPE change the rotary factors of its whole batch."""
    if rope.get("rope_type") == "longrope":
        return float(rope["original_max_position_embeddings"])
    by_layer_type = (each for each in rope.values() if isinstance(each, Mapping))
    return min(map(_short_rope, by_layer_type), default=math.inf)


@contextlib.contextmanager
def _plain_generation(model: Any) -> Iterator[None]:
    """Set aside the model's own settings, such as ``min_p``, with which generate fills ours in."""
    own = model.generation_config
    model.generation_config = type(own)()
    try:
        yield
    finally:
        model.generation_config = own


class LanguageModel:
    """A student or a teacher. Modules score with ``likelihoods`` and ``reply``."""

    def __init__(
        self, model: Any, encoder: Encoder, limits: BatchLimits, precision: torch.dtype, width: int
    ) -> None:
        self.model, self.encoder, self.limits = model, encoder, limits
        self.device: torch.device = model.device
        self._precision = precision
        self.head = Head(width)
        self._has_own_head = self._packs = self._by_branch = self._decodes = False
        config = vars(model.config.get_text_config())
        self._short_rope = _short_rope(config.get("rope_parameters") or {})
        self._window = min([self._short_rope, *filter(None, map(config.get, _WINDOWS))])

    @property
    def stops(self) -> list[int]:
        """The tokens that end a reply, by the chat template or by the model's own account."""
        declared = self.model.generation_config.eos_token_id
        listed = declared if isinstance(declared, list) else [declared]
        return sorted({*self.encoder.stops, *listed} - {None})

    @torch.no_grad()
    def likelihoods(self, examples: Iterable[Example]) -> list[torch.Tensor]:
        """For each example, the log-probability of each of its supervised tokens."""
        found: list[torch.Tensor] = []
        for group in packing.groups(examples, lambda example: [example], self.limits.tokens):
            log_probs = self.log_probs(group, self.states(group))
            found += log_probs.cpu().split([len(each.supervised) for each in group])
        return found

    def log_probs(self, examples: Sequence[Example], states: torch.Tensor) -> torch.Tensor:
        """``(N,)``: the log-probability of each supervised token, from the examples' ``states``.

        Tokens that follow the same text, as a question's choices do, share one row of logits.
        """
        alike = torch.tensor(packing.first_alike(examples), device=self.device)
        firsts, rows = torch.unique(alike, return_inverse=True)
        labels = rows.new_tensor([label for example in examples for label in example.labels])
        distinct, size = states[firsts], self.limits.logits

        def chunk(start: int) -> torch.Tensor:
            log_probs = self.logits(distinct[start : start + size]).log_softmax(1)
            within = rows // size == start // size
            return torch.where(within, log_probs[(rows - start) * within, labels], 0)

        if torch.is_grad_enabled() and len(distinct) > size:  # Hold one chunk's logits at a time.
            chunk = functools.partial(checkpoint, chunk, use_reentrant=False)
        return torch.stack([chunk(start) for start in range(0, len(distinct), size)]).sum(0)

    def reply(self, prompts: Iterable[str], max_new_tokens: int, opening: str = "") -> list[str]:
        """The greedy reply to each prompt, or how it goes on after the words ``opening``."""
        given = self.encoder.exchange("?", opening, stop=False).labels if opening else ()
        room = len(given) + max_new_tokens
        encoded = [self.encoder.prompt(prompt, room) + given for prompt in prompts]
        return [self.encoder.decode(reply) for reply in self.generate(encoded, max_new_tokens)]

    def generate(
        self,
        prompts: Sequence[Tokens],
        max_new_tokens: int,
        temperature: float = 0.0,
        *,
        seeds: Sequence[int] = (),
        cache: KVCache | None = None,
    ) -> list[Tokens]:
        """A reply to each prompt, with its stop token if it came to one. Greedy by default.

        With ``seeds``, one for each prompt, sampling leaves the global RNGs as they were. A
        ``cache`` that is given to several calls spares reading their common prefixes again.
        """
        # Drawn beforehand, so that the samples do not depend on the size of a batch.
        draws = max_new_tokens if temperature else 0
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        seeded = [torch.rand(draws, generator=generator) for generator in generators]
        uniforms = torch.stack(seeded) if seeds else torch.rand(len(prompts), draws)
        replies: dict[int, Tokens] = {}
        devices = [] if self.device.type == "cpu" else [self.device]
        with (
            rlkernel.progress("Generating", len(prompts)) as phase,
            torch.random.fork_rng(devices, bool(seeds), device_type=self.device.type),
            torch.no_grad(),
        ):
            if seeds:  # For transformers' own sampling.
                _seed(self.device, seeds[0])
            for chosen in self._batches(prompts, max_new_tokens):
                batch = [prompts[index] for index in chosen]
                longest = max(map(len, batch))
                room = min(max_new_tokens, self.encoder.max_length - longest)
                with self._computing():
                    if self._decodes and longest + room <= self._window:
                        made = self._decode(batch, room, temperature, uniforms[chosen], cache)
                    else:
                        made = self._generate(batch, room, temperature)
                replies |= zip(chosen, made, strict=True)
                phase.advance(len(chosen))
        return [replies[index] for index in range(len(prompts))]

    def states(self, examples: Sequence[Example]) -> torch.Tensor:
        """``(N, ...)``: what ``logits`` takes, for each supervised token of each example."""
        with self._computing():
            # A mask of ours would override a sliding window, and a pack shares LongRoPE's factors.
            fits = all(len(example.inputs) <= self._window for example in examples)
            if self._packs and fits and len(examples) > 1:
                return self._packed(examples)
            return torch.cat([self._unpacked(example) for example in examples])

    def logits(self, states: torch.Tensor) -> torch.Tensor:
        """``(N, vocabulary)``, in float32."""
        with self._computing():
            return self.head(states)

    def enable_fast_path(self) -> str | None:
        """Turn on packing and the chunked LM head, where a check of logits and gradient agrees.

        Say which one does not, if any.
        """
        from rlkernel_distill.models.attention import install_attention

        words = tuple(self.encoder.tokenizer(_PROBE).input_ids[: int(min(16, self._window))])
        probes = [
            Example.of_reply(words[:1], words[1:]),
            Example.of_reply(words[:3], words[:2:-1]),
            Example.of_reply(words[-1:], words[:4]),
        ]
        expected, plain = self._probe(self.states, probes), self.head
        self.head, self._has_own_head = Head.of(self.model, plain.width), True
        if difference := self._difference(self.states, probes, expected):
            self.head, self._has_own_head = plain, False
            return f"its output head gives {difference} when it is run apart"
        if hasattr(self.model.config, "window_size"):  # GPT-Neo's, which is wider than the probes.
            return "its attention window would be counted along the pack"
        installed = install_attention(self.model)
        self._by_branch = installed and self.device.type == "cpu"
        if difference := self._difference(self._packed, probes, expected):
            return f"it gives {difference} for packed rows"
        self._packs = True
        # Prompts of unlike length, which all open as a text does: bfloat16 is erratic otherwise.
        ends = [(3, words[-2:]), (3, words[:2]), *((n, words[1:3]) for n in (5, 6, 8))]
        probes = [Example.of_reply(words[:length], reply) for length, reply in ends]
        with torch.no_grad():
            expected = self._probe(self.states, probes)
            # Where this fails, transformers generates instead, and only sampling is slower.
            self._decodes = installed and not self._difference(self._decoded, probes, expected)
        return None

    def _probe(self, path: _Path, examples: Sequence[Example]) -> _Probed:
        """The logits by ``path``, and the gradient of their loss if the model learns.

        The gradient is by one vector that is added to every token's embedding. It goes back
        through all the layers, and takes no memory for their weights.
        """
        learns = any(weight.requires_grad for weight in self.model.parameters())
        learns &= torch.is_grad_enabled()
        embeddings = self.model.get_input_embeddings()
        shift = torch.zeros(embeddings.weight.shape[1], device=self.device, requires_grad=learns)
        with (
            torch.set_grad_enabled(learns),
            embeddings.register_forward_hook(lambda _, __, output: (output + shift).to(output)),
        ):
            with self._computing():
                logits = self.logits(path(examples))
            if not learns:
                return logits, None
            labels = [label for example in examples for label in example.labels]
            loss = torch.nn.functional.cross_entropy(logits, torch.tensor(labels).to(self.device))
            return logits.detach(), torch.autograd.grad(loss, shift)[0]

    def _difference(
        self, path: _Path, examples: Sequence[Example], expected: _Probed
    ) -> str | None:
        """What ``path`` gives that is beyond rounding, in words. NaN always is."""
        try:
            logits, gradient = self._probe(path, examples)
            error = (logits - expected[0]).std(dim=1).norm() / expected[0].std(dim=1).norm()
        except (ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError):
            return "an error"  # An architecture may refuse a shortcut in any of these ways.
        exact = self._precision == torch.float32
        if not error <= (1e-3 if exact else 0.05):
            return "other logits"
        if gradient is None or expected[1] is None:
            return None
        error = (gradient - expected[1]).norm() / expected[1].norm()
        return None if error <= (0.01 if exact else 0.2) else "another gradient"

    @contextlib.contextmanager
    def _computing(self) -> Iterator[None]:
        reduced = self._precision != torch.float32
        autocast = torch.autocast(self.device.type, self._precision if reduced else None, reduced)
        with autocast, without_cudnn_attention():
            yield

    def _unpacked(self, example: Example) -> torch.Tensor:
        tokens = torch.tensor([example.inputs], device=self.device)
        return self._forward(tokens)[[place - 1 for place in example.supervised]]

    def _packed(self, examples: Sequence[Example]) -> torch.Tensor:
        pack = packing.Pack.of(examples, self.device)
        inputs = {"branches": pack.branches} if self._by_branch else {}
        mask = pack.bias(self._precision)
        states = self._forward(
            pack.tokens, position_ids=pack.positions, attention_mask=mask, **inputs
        )
        return states.index_select(0, pack.predictors)

    def _forward(self, tokens: torch.Tensor, **inputs: Any) -> torch.Tensor:
        """The states of all of ``(rows, T)`` tokens, row after row."""
        if not self._has_own_head:
            logits: torch.Tensor = self.model(input_ids=tokens, use_cache=False, **inputs).logits
            return logits.flatten(0, 1)
        taken: list[torch.Tensor] = []

        def take(_layer: torch.nn.Module, arguments: tuple[torch.Tensor, ...]) -> torch.Tensor:
            """Keep the output layer's input, and give that layer no positions to work on."""
            taken.append(arguments[0])
            return arguments[0][:, :0]

        with self.head.layer.register_forward_pre_hook(take):
            self.model(input_ids=tokens, use_cache=False, **inputs)
        return taken[0].flatten(0, 1)

    def _batches(self, prompts: Sequence[Tokens], room: int) -> Iterator[list[int]]:
        """Prompts of like length go together, for less padding, and equal ones share their work."""

        def steps_with_short_rope(index: int) -> float:
            return min(room, max(0, self._short_rope + 1 - len(prompts[index])))

        order = sorted(range(len(prompts)), key=lambda index: (len(prompts[index]), prompts[index]))
        for _, alike in itertools.groupby(order, steps_with_short_rope):
            while batch := list(itertools.islice(alike, self.limits.sequences)):
                yield batch

    def _prefill(
        self, prompts: Sequence[Tokens], cache: KVCache | None = None
    ) -> tuple[decoding.Decoder, torch.Tensor, list[list[int]]]:
        """A decoder with a row for each distinct prompt, their states, and the prompts in each."""
        distinct, cache = sorted(set(prompts)), cache or KVCache()
        decoder = decoding.Decoder(self._forward, cache, self.device, by_branch=self._by_branch)
        states = decoder.prefill(distinct, self.limits.teacher_tokens)
        rows = [[i for i, each in enumerate(prompts) if each == prompt] for prompt in distinct]
        return decoder, states, rows

    def _decode(
        self,
        prompts: Sequence[Tokens],
        room: int,
        temperature: float,
        uniforms: torch.Tensor,
        cache: KVCache | None,
    ) -> list[Tokens]:
        vocabulary = len(self.encoder.tokenizer)

        def choose(states: torch.Tensor, samples: list[int], rows: list[int], at: int) -> list[int]:
            logits = self.head(states)[:, :vocabulary]
            if not temperature:
                return logits.argmax(1)[rows].tolist()
            return decoding.draw(logits / temperature, rows, uniforms[samples, at]).tolist()

        return decoding.sample(*self._prefill(prompts, cache), choose, self.stops, room)

    def _decoded(self, examples: Sequence[Example]) -> torch.Tensor:
        """As ``states``, by the decoder, for replies of two tokens."""
        decoder, first, rows = self._prefill([each.tokens[:-2] for each in examples])
        parents = [next(n for n, row in enumerate(rows) if i in row) for i in range(len(examples))]
        second = decoder.step(parents, [each.tokens[-2] for each in examples])
        return torch.stack([first[parents], second], dim=1).flatten(0, 1)

    def _generate(self, prompts: Sequence[Tokens], room: int, temperature: float) -> list[Tokens]:
        stops, longest = self.stops, max(map(len, prompts))
        padded = [(-1,) * (longest - len(prompt)) + prompt for prompt in prompts]
        tokens = torch.tensor(padded, device=self.device)
        unused = range(len(self.encoder.tokenizer), self.model.config.get_text_config().vocab_size)
        sampling = {"temperature": temperature, "top_k": 0} if temperature else {}
        with _plain_generation(self.model):
            made = self.model.generate(
                input_ids=tokens.clamp(min=0),
                attention_mask=(tokens >= 0).long(),
                max_new_tokens=room,
                eos_token_id=stops,
                pad_token_id=stops[0],
                suppress_tokens=list(unused) or None,
                use_cache=True,
                do_sample=temperature > 0,
                **sampling,
            )
        return [
            tuple(reply[: 1 + len([*itertools.takewhile(lambda t: t not in stops, reply)])])
            for reply in made[:, longest:].tolist()
        ]
