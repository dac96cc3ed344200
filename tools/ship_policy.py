"""Rebuild the policy that ships for games with examples: ``python -m tools.ship_policy FOLDER``.

It trains ``pcgrl/meta`` into FOLDER, unless that run is there already, and copies its best weights.
"""

import shutil
import sys
from pathlib import Path

import rlkernel
from rlkernel_pcgrl.envs.styled.task import SHIPPED
from rlkernel_pcgrl.policies.stored import FILE

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    if not folder.exists():
        rlkernel.run("pcgrl/meta", out=folder)
    shutil.copyfile(rlkernel.RunDirectory(folder).checkpoint("best") / FILE, SHIPPED / FILE)
