"""The pictures of docs/pcgrl, from the runs that its README and its guide make.

python -m tools.pictures.pcgrl runs/zelda [runs/dungeon]
"""

import sys

import rlkernel_pcgrl
from rlkernel_pcgrl.formats import picture
from tools.pictures.figures import DOCS, figure, learning_curves

IMAGES = DOCS / "pcgrl/images"
CURVES = {
    "episodes/reward": "return in training",
    "validation/score": "return on validation maps",
    "validation/length": "edits per validation level",
}


def zelda(run):
    learning_curves(run, "pcgrl/images/learning.png", CURVES)
    levels = rlkernel_pcgrl.generate(run, 12)
    rlkernel_pcgrl.write_levels(levels, IMAGES / "zelda.png")
    level = levels[0]
    stages = [round(len(level.edits) * third / 3) for third in range(4)]
    with figure("pcgrl/images/edits.png", 1, len(stages), size=(9, 1.9)) as row:
        for axes, edits in zip(row, stages, strict=True):
            axes.imshow(picture.draw(level.game, level.after(edits)))
            axes.set_title(f"after {edits} edits" if edits else "random start map")
            axes.set_axis_off()


def dungeon(run):
    levels = rlkernel_pcgrl.generate(run, 3, targets={"path-length": (16, 40)})
    rlkernel_pcgrl.write_levels(levels, IMAGES / "building.gif")


if __name__ == "__main__":
    for draw, run in zip([zelda, dungeon], sys.argv[1:], strict=False):
        draw(run)
