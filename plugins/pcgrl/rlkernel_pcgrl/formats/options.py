"""The options of the formats that level editors and engines open."""

from pathlib import Path

import attrs

from rlkernel_pcgrl.formats.tile_ids import TileIds


@attrs.frozen(kw_only=True)
class MapOptions:
    """As ``write_levels`` describes them."""

    tileset: Path | None
    tile_ids: TileIds
    wall: bool
    objects: bool
    wang: bool
