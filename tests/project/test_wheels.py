import subprocess
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.support import ROOT

PACKAGES = {ROOT: ROOT / "kernel"} | {path: path for path in sorted(ROOT.glob("plugins/*/"))}


@pytest.mark.parametrize("project", PACKAGES, ids=lambda path: path.name)
def test_a_wheel_holds_its_licence_and_every_file_of_its_package(project):
    (wheel,) = WheelBuilder(str(project)).build(directory=str(Path.cwd()), versions=["standard"])
    held = set(zipfile.ZipFile(wheel).namelist())
    listed = subprocess.check_output(
        ["git", "ls-files", "rlkernel*"], cwd=PACKAGES[project], text=True
    )
    assert set() < set(listed.splitlines()) <= held
    assert any(name.endswith("licenses/LICENSE") for name in held)
