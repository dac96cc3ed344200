"""The screenshot of the report: ``python -m tools.pictures.monitoring FOLDER``.

It runs a short sweep in ``FOLDER``, unless that is there already. It needs Chromium.
"""

import contextlib
import shutil
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from rlkernel_monitoring import sweep
from rlkernel_monitoring.report.building import build
from tools.pictures.figures import DOCS

SHORT = ["stop.updates=24", "trainer.episodes=100"]
RATES = "trainer.learning_rate=1e-3,1e-2,1e-1"
METRICS = ["validation/score", "rewards/total"]
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
WIDTH = 1280


def screenshot(report, file):
    """Save the page from its top to the end of its curves."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": WIDTH, "height": 2000}, offline=True)
        page.goto(report.absolute().as_uri(), timeout=0)
        page.wait_for_function("() => [...document.querySelectorAll('.plot')].every(p => p.data)")
        curves = page.locator("#curves .charts").bounding_box()
        height = curves["y"] + curves["height"] + 16
        page.screenshot(path=file, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
        browser.close()
    Image.open(file).quantize(method=Image.Quantize.FASTOCTREE).save(file, optimize=True)


def main(folder):
    file = DOCS / "monitoring/images/report.png"
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(folder):  # So that the page shows short paths.
        result = sweep("pcgrl/zelda", SHORT, tries=[RATES], seeds=2, out="runs/rates")
        runs = [run.path for trial in result.trials for run in trial.runs]
        build(runs, Path("report.html"), metrics=METRICS)
        screenshot(Path("report.html"), file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
