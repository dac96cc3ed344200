"""The tests of ``make test-gpu``, which a plain ``pytest`` does not collect.

``pytest tests/gpu --device cpu`` holds the CPU to itself, which checks only the tests.
"""

import os

import pytest

# Both are read once, when their library starts.
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")

import torch


def pytest_addoption(parser):
    parser.addoption("--device", default="cuda", help="the device to compare with the CPU")


def pytest_sessionstart(session):
    if session.config.getoption("device").startswith("cuda") and not torch.cuda.is_available():
        reason = f"torch {torch.__version__} finds no CUDA GPU here, so nothing was tested"
        pytest.exit(reason, returncode=pytest.ExitCode.NO_TESTS_COLLECTED)


@pytest.fixture
def device(request):
    return request.config.getoption("device")


@pytest.fixture(autouse=True, scope="session")
def without_tf32():
    """It would round the factors of each product to three digits."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False


@pytest.fixture
def deterministic():
    """A GPU's atomic additions would make no two runs alike."""
    torch.use_deterministic_algorithms(True, warn_only=True)
    yield
    torch.use_deterministic_algorithms(False)
