from typing import ClassVar

import attrs


@attrs.define(kw_only=True)
class Divergence:
    """A loss between two softened distributions.

    Each is multiplied by the temperature squared, which keeps its gradient at one size (Hinton,
    Vinyals and Dean, 2015).
    """

    needs_teacher: ClassVar[bool] = True

    temperature: float = attrs.field(default=1.0, validator=attrs.validators.gt(0))
    """Both models' logits are divided by this."""
