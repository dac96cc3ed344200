"""An earlier revision of this repository, for a benchmark to measure in the same run."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

PACKAGES = ["kernel", "plugins/pcgrl"]


@contextlib.contextmanager
def import_paths(revision):
    """Unpack a revision into a temporary folder, and yield the paths to import it from."""
    archive = subprocess.check_output(["git", "archive", revision, *PACKAGES])
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        yield [str(Path(folder, package)) for package in PACKAGES]
