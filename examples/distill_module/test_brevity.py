from rlkernel_brevity import Brevity

from rlkernel.testing import check_component


def test_it_keeps_the_contract():
    check_component(Brevity, {"most_words": 2}, job="distill", key="trainer.modules.brevity")
