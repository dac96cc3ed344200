"""What the rewards for a voice's style have in common."""

from typing import ClassVar, Literal


class StyleReward:
    """A reward that names a target, and trains only the stage of the voice that can reach it.

    It reads no ``reference``, so a voice with only such rewards does not synthesise one.
    """

    stage: ClassVar[Literal["pace", "pauses", "sound"]]
