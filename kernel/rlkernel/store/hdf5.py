"""``metrics.h5``, rebuilt from the journal. Appending to HDF5 in place does not survive a kill."""

from pathlib import Path

import h5py

from rlkernel.store.atomic import write_aside
from rlkernel.store.journal import COLUMNS, JournalReader


def rebuild(journal: Path, target: Path) -> None:
    """Write one group per metric, with datasets ``step``, ``value`` and ``time``."""
    # Through a Python file, so that a full disk is an OSError rather than a crash inside HDF5.
    with write_aside(target) as partial, partial.open("w+b") as raw, h5py.File(raw, "w") as file:
        for chunk in JournalReader(journal).chunks():
            for name, series in chunk.items():
                group = file.require_group(name)
                for column in COLUMNS:
                    values = getattr(series, column)
                    if column in group:
                        dataset = group[column]
                        dataset.resize((len(dataset) + len(values),))
                        dataset[-len(values) :] = values
                    else:
                        size = max(len(values), 256)
                        group.create_dataset(column, data=values, maxshape=(None,), chunks=(size,))
