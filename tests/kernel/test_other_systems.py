"""What Windows does differently, acted out here."""

import collections
import json
import os
import shlex
from pathlib import Path

import pytest
import yaml

import rlkernel
from rlkernel.testing import repeatable_metrics
from tests import toy
from tests.support import invoke, spawn


def test_a_file_that_a_reader_holds_open_is_replaced_a_moment_later(monkeypatch):
    config = toy.config(checkpoint={"every_updates": 5, "keep": 1})
    undisturbed, tries = rlkernel.run(config), collections.Counter()

    def replace_at_the_second_try(source, target, replace=os.replace):
        tries[target] += 1
        if tries[target] % 2:
            raise PermissionError(13, "The process cannot access the file")
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_at_the_second_try)
    run = rlkernel.run(config)
    assert {"run.json", "00000020", "point.txt"} <= {Path(each).name for each in tries}
    assert repeatable_metrics(run) == repeatable_metrics(undisturbed)
    assert len(list(run.path.glob("checkpoints/*"))) <= 2


@pytest.mark.slow
def test_a_redirected_config_is_utf8_under_any_code_page():
    Path("c.yaml").write_text(json.dumps(toy.config(name="日本語 → é")))
    settings = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = spawn("config", "c.yaml", env=settings, encoding="utf-8").stdout
    assert yaml.safe_load(printed)["name"] == "日本語 → é"


@pytest.mark.parametrize(
    ("out", "printed"),
    [("runs/é", "runs/é"), ("my run", '"my run"'), ("a&b's", '"a&b\'s"'), ("$HOME", "'$HOME'")],
)
def test_a_printed_path_is_quoted_for_every_shell_where_it_can_be(out, printed):
    Path("c.yaml").write_text(json.dumps(toy.config()))
    advice = invoke("run", "c.yaml", "--out", out).stdout.rpartition("Next: ")[2]
    assert advice == f"rlkernel evaluate {printed} --trust\n"
    assert shlex.split(advice)[2] == out
