"""Pauses at punctuation: the features that their policy sees, and the silence that it adds.

A pause is three tokens: the mark, its padding, and the space or end that follows. Their log
durations gain ``a + b × (log duration - centre)``, with an ``a`` and a ``b`` for each kind of mark.
With ``b`` near -1 the pause has one length, whatever the voice would have drawn. The full stop
of a title or an initial is no mark.

Where the voice would not have paused, those tokens still sound like the word, and stretching them
makes a drone. So the more a token is stretched, the nearer its state moves to a silent token's.

``Pausing`` does this in NumPy for training, and ``add_to`` writes the same into the graph.
"""

from collections.abc import Collection, Mapping, Sequence

import attrs
import numpy as np
import onnx
from numpy.typing import ArrayLike

from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio.alignment import BREAKS, MARKS
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.voices.piper import graph as piper_graph
from rlkernel_voice_rl.voices.piper.split_model import Encoding, SplitModel
from rlkernel_voice_rl.voices.piper.titles import Titles

FEATURES = 2 * len(MARKS)

TOKENS = 3
_CENTRE = 2.0  # The log duration of a token in a short pause.
_HELD_FRAMES = 12
_FADE = 3  # A token that is stretched to k times its length keeps k ** -_FADE of its own state.

# Each table has a row for each id, and the one for marks a column for each kind.
_NODES = """
pauses (ids, is_title, log_durations, states) => (new_log_durations, new_states) {
    mark_rows = Gather (mark_table, ids)
    marks = Transpose <perm = [0, 2, 1]> (mark_rows)
    break_rows = Gather (break_table, ids)
    breaks = Transpose <perm = [0, 2, 1]> (break_rows)
    break_follows = Conv <pads = [0, 2]> (breaks, look_ahead)
    marks_before_breaks = Mul (marks, break_follows)
    second_axis = Constant <value = int64[1] {1}> ()
    titles = Unsqueeze (is_title, second_axis)
    others = Sub (one, titles)
    starts = Mul (marks_before_breaks, others)
    offsets = Conv <pads = [2, 0]> (starts, offset_weights)
    slopes = Conv <pads = [2, 0]> (starts, slope_weights)
    centred = Sub (log_durations, centre)
    sloped = Mul (slopes, centred)
    wanted = Add (offsets, sloped)
    CHOOSE
    new_log_durations = Add (log_durations, change)

    exponent = Mul (change, fade)
    kept = Exp (exponent)
    added = Sub (one, kept)
    share = Relu (added)
    to_silence = Sub (silence, states)
    move = Mul (share, to_silence)
    new_states = Add (states, move)
}
"""
_ONLY_SPEAKER = "change = Identity (wanted)"
_ONE_OF_SEVERAL = """
    speaker_rows = Cast <to = 1> (sid)
    shape = Constant <value = int64[3] {-1, 1, 1}> ()
    speakers = Reshape (speaker_rows, shape)
    is_chosen = Equal (speakers, speaker)
    chosen = Cast <to = 1> (is_chosen)
    change = Mul (wanted, chosen)
"""


def lengthening(changes: Mapping[str, float]) -> Shift:
    """Return the shift that adds a constant to the log durations at each kind of mark."""
    weight = np.zeros((1, FEATURES), np.float32)
    weight[0, : len(MARKS)] = [changes.get(kind, 0) for kind in MARKS]
    return Shift(weight, np.zeros(1, np.float32))


def steadying(learnt: Shift, kinds: Collection[str]) -> Shift:
    """Return what ``learnt`` lacks of a ``b`` of -1 at some kinds of mark."""
    chosen = [False] * len(MARKS) + [kind in kinds for kind in MARKS]
    return Shift(np.where(chosen, -1 - learnt.weight, 0), np.zeros(1, np.float32))


@attrs.frozen(eq=False)
class Pausing:
    mark_table: Array
    """1 where an id is a mark of a kind, ``(ids, kinds)``."""
    break_table: Array
    """1 where an id is a space or the end, ``(ids, 1)``."""
    silence: Encoding
    """One silent token."""
    titles: Titles

    @classmethod
    def of(
        cls,
        model: SplitModel,
        ids: Mapping[str, Sequence[int]],
        rows: int,
        probe: Encoding,
        titles: Titles,
    ) -> "Pausing":
        """``probe`` is a sentence with pauses in it. Its quietest token is taken for silence."""

        def column(symbols: Sequence[str]) -> Array:
            wanted = [number for symbol in symbols for number in ids.get(symbol, ())]
            return np.isin(np.arange(rows), wanted).astype(np.float32)

        held = model.decode(probe.mean.repeat(_HELD_FRAMES, axis=0)).reshape(len(probe.mean), 3, -1)
        quietest = int(held[:, 1].std(1).argmin())  # Its middle, away from its neighbours.
        return cls(
            np.stack([*map(column, MARKS.values())], axis=1),
            column(BREAKS)[:, None],
            Encoding(*(each[quietest, None] for each in attrs.astuple(probe, recurse=False))),
            titles,
        )

    def features(self, encoding: Encoding) -> Array:
        """Return the policy's states, ``(tokens, FEATURES)``. They are zero outside pauses."""
        break_follows = np.pad(self.break_table[encoding.ids], [(0, 2), (0, 0)])[2:]
        marks = self.mark_table[encoding.ids] * (1 - self.titles.find(encoding.ids)[:, None])
        starts = np.pad(marks * break_follows, [(TOKENS - 1, 0), (0, 0)])
        inside = np.lib.stride_tricks.sliding_window_view(starts, TOKENS, axis=0).sum(-1)
        return np.hstack([inside, inside * (encoding.log_durations - _CENTRE)])

    def stretched(self, encoding: Encoding, change: Array) -> Encoding:
        """Add ``change``, ``(tokens, 1)``, to the log durations, and quieten what it lengthens."""
        share = np.maximum(0, 1 - np.exp(-_FADE * change))

        def quietened(own: Array, silent: Array) -> Array:
            return np.asarray(own + share * (silent - own))

        # The projection is linear, so moving the state moves the mean and the log std alike.
        return Encoding(
            encoding.ids,
            quietened(encoding.states, self.silence.states),
            quietened(encoding.mean, self.silence.mean),
            quietened(encoding.log_std, self.silence.log_std),
            encoding.log_durations + change,
        )

    def add_to(self, graph: onnx.GraphProto, weight: Array, speaker: int | None) -> None:
        """Build in a policy whose weight is ``(1, FEATURES)``; of several speakers, for one."""
        offsets, slopes = np.split(weight[..., None].repeat(TOKENS, axis=-1), 2, axis=1)
        constants: dict[str, ArrayLike] = {
            "mark_table": self.mark_table,
            "break_table": self.break_table,
            "look_ahead": [[[0, 0, 1]]],
            "offset_weights": offsets,
            "slope_weights": slopes,
            "centre": _CENTRE,
            "fade": -_FADE,
            "one": 1,
            "silence": self.silence.states[..., None],
        }
        if speaker is not None:
            constants["speaker"] = speaker
        nodes = _NODES.replace("CHOOSE", _ONLY_SPEAKER if speaker is None else _ONE_OF_SEVERAL)
        is_title = self.titles.add_to(graph, "input", f"tuned.{len(graph.node)}")
        piper_graph.splice(graph, nodes, constants, {"is_title": is_title})
