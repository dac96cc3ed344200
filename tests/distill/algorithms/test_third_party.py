"""An algorithm in one file outside the project. The files are the manual's."""

import pytest
import torch

import rlkernel
import rlkernel_distill
from rlkernel.testing import repeatable_metrics
from tests.distill import spies, tiny
from tests.distill.algorithms.test_preferences import PAIRS
from tests.support import save_example


@pytest.fixture
def raft(grpo):
    save_example("distill/algorithms.md", "# raft.py", "raft.py")
    del grpo["trainer"]["group_size"]
    grpo["trainer"] |= {"algorithm": "raft.py:Raft", "candidates": 6}
    return grpo | {"rewards": {"task": spies.use("vowels")}}, "reward task"


@pytest.fixture
def hinge(config):
    save_example("distill/algorithms.md", "# hinge.py", "hinge.py")
    options = {"algorithm": "hinge.py:Hinge", "margin": 0.5, "teacher": None}
    config["trainer"] |= options | {"data": tiny.write_rows(PAIRS)}
    return config | {"losses": {}}, "preference accuracy"


@pytest.mark.parametrize("job", ["raft", "hinge"])
@pytest.mark.slow
def test_it_learns_heads_the_table_resumes_exactly_and_is_exported(job, request):
    config, headline = request.getfixturevalue(job)
    options = {"learning_rate": 0.02, "schedule": "constant", "test_share": 0.4}
    options |= {"validation_share": 0}
    whole = tiny.train(config, {"stop.updates": 20}, "whole", **options)
    assert {each.measure for each in whole.results() if each.headline} == {headline}
    assert tiny.results(whole)["change", headline].low > 0

    run = tiny.train(config, {"stop.updates": 8}, **options)
    with pytest.raises(rlkernel.InputError, match="--trust"):
        rlkernel.resume(run, {"stop.updates": 20})
    rlkernel.resume(run, {"stop.updates": 20}, trust=True, quiet=True)
    assert torch.equal(tiny.adapter(run), tiny.adapter(whole))
    assert repeatable_metrics(run)["losses/total"] == repeatable_metrics(whole)["losses/total"]

    rlkernel_distill.export(run, out="merged", trust=True)
    tokens = torch.arange(2, 22)[None]
    with rlkernel.load(run, trust=True) as trainer, torch.no_grad():
        expected = trainer.pair.student.model(tokens).logits
        exported = tiny.load_model("merged")(tokens).logits
    torch.testing.assert_close(exported, expected, atol=1e-3, rtol=0)


def test_its_option_is_checked_and_kept_though_a_shipped_algorithm_has_one_of_that_name(hinge):
    config, _ = hinge
    assert rlkernel.check(config, ["trainer.margin=1.0"])["trainer"]["margin"] == 1
    with pytest.raises(rlkernel.InputError, match=r"trainer\.margin: expected"):
        rlkernel.check(config, ["trainer.margin=wide"])


def test_a_class_that_is_no_algorithm_is_refused(config):
    with pytest.raises(rlkernel.InputError, match=r"subclass of rlkernel_distill\.Algorithm"):
        rlkernel.check(config, {"trainer.algorithm": spies.use("LogitError")["use"]})
