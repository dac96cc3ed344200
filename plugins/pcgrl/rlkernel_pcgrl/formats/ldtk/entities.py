"""Where an LDtk entity is, in a map's cells."""

from typing import TypeAlias

import attrs
import numpy as np

from rlkernel_pcgrl.arrays import Ints
from rlkernel_pcgrl.formats.maps import Document

Box: TypeAlias = tuple[int, int, int, int]
"""The left, top, width and height of some cells."""


def offset_of(layer: Document) -> Ints:
    return np.array([layer["__pxTotalOffsetX"], layer["__pxTotalOffsetY"]], int)


@attrs.frozen(eq=False)
class Entity:
    saved: Document
    definition: Document
    layer: int
    """Its layer's place, from the bottom."""
    offset: Ints
    """The pixels from the map's first cell to that of its layer, as x and y."""
    side: int
    """The pixels of a cell of the map."""

    @property
    def resizable(self) -> tuple[bool, bool]:
        return self.definition["resizableX"], self.definition["resizableY"]

    @property
    def cell(self) -> tuple[int, int]:
        """The column and row of its pivot."""
        point, pivot, _ = self._geometry()
        # A pivot on the right or bottom edge is already in the next cell.
        x, y = ((point + self.offset - (pivot == 1)) // self.side).astype(int).tolist()
        return x, y

    def box(self, axes: tuple[bool, bool] = (True, True)) -> Box:
        """Return the cells whose centres it covers along ``axes``, or else that of its pivot."""
        point, pivot, size = self._geometry()
        start = (point + self.offset - pivot * size) / self.side
        first, end = np.ceil(start - 0.5), np.ceil(start + size / self.side - 0.5)
        covers = np.array(axes) & (end > first)
        left, top = np.where(covers, first, self.cell).astype(int).tolist()
        width, height = np.where(covers, end - first, 1).astype(int).tolist()
        return left, top, width, height

    def fitted(self, was: Box, box: Box) -> Document:
        """Return its position and size once the cells ``was`` have become ``box``."""
        point, pivot, size = self._geometry()
        is_stretched = np.not_equal(was[2:], box[2:])
        size = np.where(is_stretched, np.multiply(box[2:], self.side), size)
        aligned = np.multiply(box[:2], self.side) + pivot * size - self.offset
        moved = point + np.subtract(box[:2], was[:2]) * self.side
        point, (width, height) = np.where(is_stretched, aligned, moved), size.tolist()
        return {"px": point.astype(int).tolist(), "width": width, "height": height}

    def _geometry(self) -> tuple[Ints, Ints, Ints]:
        point, pivot = np.array(self.saved["px"]), np.array(self.saved["__pivot"])
        return point, pivot, np.array([self.saved["width"], self.saved["height"]])


def cells_of(box: Box, shape: tuple[int, ...]) -> Ints:
    """Return the ``(n, 2)`` columns and rows of a box that are on a ``(height, width)`` map."""
    (left, top), (right, bottom) = np.clip([box[:2], np.add(box[:2], box[2:])], 0, shape[::-1])
    return np.mgrid[left:right, top:bottom].reshape(2, -1).T
