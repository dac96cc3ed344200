"""The distillation manual's examples, run as they are printed."""

import runpy
from pathlib import Path

import pytest

from rlkernel.testing import tiny_run
from tests.support import save_example


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "name", "job", "key", "metric"),
    [
        ("distill/README.md", "Confidence", "distill", "losses.mine", "sure_share"),
        ("distill/modules.md", "Labels", "distill", "trainer.modules.mine", "losses/mine"),
    ],
)
def test_a_class_in_one_file_trains(page, name, job, key, metric):
    save_example(page, f"class {name}", "mine.py")
    Path("topics.csv").write_text("text,label\n" + "".join(f"Row {n},a\n" for n in range(9)))
    options = {"use": f"mine.py:{name}"} | ({"data": "topics.csv"} if name == "Labels" else {})
    assert len(tiny_run(job, ".", {key: options}).metrics()[metric]) == 4


@pytest.mark.slow
def test_peft_loads_a_student_as_printed():
    tiny_run("distill", ".")
    Path("runs").mkdir()
    Path("run").rename("runs/chat")
    save_example("distill/README.md", "AutoPeftModel", "script.py")
    assert runpy.run_path("script.py")["model"].active_adapters == ["default"]
