"""The options of the formats that level editors and engines open."""

from collections.abc import Mapping
from pathlib import Path

import attrs


@attrs.frozen(kw_only=True)
class MapOptions:
    """As ``write_levels`` describes them."""

    tileset: Path | None
    tile_ids: Mapping[str, int]
    wall: bool
    objects: bool
    wang: bool
