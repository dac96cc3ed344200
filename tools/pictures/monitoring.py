"""The screenshot of the report: ``python -m tools.pictures.monitoring FOLDER``.

It trains four short runs in ``FOLDER``, unless they are there already. It needs Chromium.
"""

import contextlib
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import rlkernel
from rlkernel_monitoring.report.building import build
from tools.pictures.figures import DOCS

SHORT = {"stop.updates": 30, "trainer.episodes": 100}
RATES = {"slow": 3e-4, "fast": 3e-3}
METRICS = ["validation/score", "rewards/total", "time/update_seconds"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
WIDTH = 1360


def train():
    for name, rate in RATES.items():
        for seed in (0, 1):
            out = Path("runs", f"{name}-{seed}")
            if not out.exists():
                rlkernel.run("pcgrl/zelda", [SHORT, {"seed": seed, "trainer.lr": rate}], out=out)
            yield out


def screenshot(report, file):
    """Save the page from its top to the end of its curves."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000}, offline=True)
        page.goto(report.absolute().as_uri())
        page.wait_for_function("() => [...document.querySelectorAll('.plot')].every(p => p.data)")
        curves = page.locator("#curves").bounding_box()
        height = curves["y"] + curves["height"] + 16
        page.screenshot(path=file, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
        browser.close()
    Image.open(file).quantize(method=Image.Quantize.FASTOCTREE).save(file, optimize=True)


def main(folder):
    file = DOCS / "monitoring/images/report.png"
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder):  # So that the page shows short paths.
        build(list(train()), Path("report.html"), metrics=METRICS)
        screenshot(Path("report.html"), file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
