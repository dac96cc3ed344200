import os
import subprocess
import sys

import pytest

from tests.support import ROOT


@pytest.mark.slow
def test_with_no_gpu_its_tests_say_so_and_do_not_pass():
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "tests/gpu"]
    settings = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, cwd=ROOT, env=settings, capture_output=True, text=True)
    assert done.returncode != 0
    assert "finds no CUDA GPU" in done.stdout + done.stderr
