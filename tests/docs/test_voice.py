"""The voice manual's examples, run as they are printed."""

from rlkernel.testing import tiny_run
from tests.support import save_example


def test_an_algorithm_in_one_file_trains():
    save_example("voice/extending.md", "class RewardWeighted", "mine.py")
    run = tiny_run("voice", ".", {"trainer.algorithm": {"use": "mine.py:RewardWeighted"}})
    assert len(run.metrics()["policy_loss"]) == 4
