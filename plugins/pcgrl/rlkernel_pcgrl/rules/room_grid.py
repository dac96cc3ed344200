"""The grid of a dungeon whose rooms all have one size."""

import attrs

import rlkernel
from rlkernel_pcgrl.rules import notation


@attrs.frozen(kw_only=True)
class RoomGrid:
    """Says that levels, and the examples, are cut into rooms of one size."""

    size: tuple[int, int] = attrs.field()
    """A room's width and height, with its walls."""
    new: int = attrs.field(default=0, validator=attrs.validators.ge(0))
    """Add up to so many new rooms, in the style of the drawn ones."""

    @size.validator
    def _check_size(self, _field: object, size: tuple[int, int]) -> None:
        notation.validate_size(*size)

    def cells(self, width: int, height: int) -> tuple[int, int]:
        """Return how many rooms fit across and down a level, which must be a whole number."""
        across, down = self.size
        if width % across or height % down:
            raise rlkernel.InputError(
                f"a level of {width}x{height} cannot be cut into rooms of {across}x{down}"
            )
        return width // across, height // down
