"""The pictures of docs/pcgrl, from the runs and game files of its pages. Name any of them.

python -m tools.pictures.pcgrl zelda=RUN sokoban=RUN dungeon=GAME crypt=RUN meadow=RUN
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
    _stages(levels[0], "edits.png", "random start map", (9, 1.9))


def _stages(level, name, start, size):
    stages = [round(len(level.edits) * third / 3) for third in range(4)]
    with figure(f"pcgrl/images/{name}", 1, len(stages), size=size) as row:
        for axes, edits in zip(row, stages, strict=True):
            axes.imshow(picture.draw(level.game, level.after(edits)))
            axes.set_title(f"after {edits} changed tiles" if edits else start)
            axes.set_axis_off()


def _beside_examples(levels, name, size):
    game = levels[0].game
    drawn = [picture.draw(game, each) for each in game.example_levels[: len(levels)]]
    made = [picture.draw(game, level.map, level.route) for level in levels]
    with figure(f"pcgrl/images/{name}", 2, len(levels), size=size) as rows:
        for row, title, images in zip(rows, ["example", "generated"], [drawn, made], strict=True):
            for axes, image in zip(row, images, strict=True):
                axes.imshow(image)
                axes.set_title(title)
                axes.set_axis_off()


def crypt(run):
    levels = rlkernel_pcgrl.generate(run, 3)
    _beside_examples(levels, "styled.png", (12, 5.8))
    _stages(levels[0], "styled-edits.png", "WFC alone", (12, 2.4))


def meadow(run):
    _beside_examples(rlkernel_pcgrl.generate(run, 2), "platformer.png", (12, 3.7))


def dungeon(game):
    levels = rlkernel_pcgrl.generate_by_search(game, 2)
    rlkernel_pcgrl.write_levels(levels, IMAGES / "building.gif")


def sokoban(run):
    levels = rlkernel_pcgrl.generate(run, 12, targets={"crates": 4})
    rlkernel_pcgrl.write_levels(levels, IMAGES / "sokoban-large.png")


if __name__ == "__main__":
    drawers = {draw.__name__: draw for draw in (zelda, dungeon, crypt, meadow, sokoban)}
    for name, run in (word.split("=", 1) for word in sys.argv[1:]):
        drawers[name](run)
