import json
from pathlib import Path

import pytest

from tests.support import invoke


def across_seeds(system, measure, percent, values):
    for seed, value in enumerate(values):
        result = {"system": system, "measure": measure, "value": value, "percent": percent}
        record = {"format": 1, "name": "a", "status": "finished", "created": "2026-01-01"}
        record |= {"versions": {}, "summary": {"results": [result]}}
        folder = Path("runs", str(seed))
        folder.mkdir(parents=True)
        (folder / "run.json").write_text(json.dumps(record), "utf-8")
        (folder / "config.yaml").write_text(f"seed: {seed}", "utf-8")
    (row,) = json.loads(invoke("runs", "--group", "--json").stdout)
    return row["low"], row["high"]


# For the values a - d, a and a + d, Student's interval is a ± 2.484 d.
@pytest.mark.parametrize(
    ("system", "measure", "percent", "values", "interval"),
    [
        ("change", "agreement", True, [-0.08, -0.075, -0.07], (-0.0874, -0.0626)),
        ("change", "agreement", True, [0.01, 0.02, 0.03], (-0.0048, 0.0448)),
        ("change from supervised", "seconds", False, [1, 2, 3], (-0.484, 4.484)),
        ("gain", "wins", True, [-0.03, -0.02, -0.01], (-0.0448, 0.0048)),
        ("trained", "wins", True, [0.1, 0.5, 0.9], (0, 1)),
        ("trained", "word errors", True, [1.1, 1.2, 1.3], (0.9516, 1.4484)),
        ("trained", "ms per level", False, [1, 2, 3], (0, 4.484)),
        ("trained", "wall_time", False, [1, 2, 3], (0, 4.484)),
        ("trained", "kl", False, [1, 2, 3], (0, 4.484)),
        ("trained", "return", False, [1, 2, 3], (-0.484, 4.484)),
    ],
)
def test_an_interval_is_cut_only_where_the_figure_cannot_go(
    system, measure, percent, values, interval
):
    assert across_seeds(system, measure, percent, values) == pytest.approx(interval, abs=5e-4)
