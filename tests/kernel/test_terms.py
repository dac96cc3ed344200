import attrs
import numpy as np
import pytest
import torch

import rlkernel
from tests import toy

MASK = np.array([[True, True, True], [True, False, False]])


@attrs.define
class Fixed:
    value: object = attrs.field(init=False, default=None)

    @rlkernel.hookimpl
    def compute_reward(self):
        return self.value


class Mean:
    @rlkernel.hookimpl
    def compute_loss(self, batch):
        return batch.points.mean()


@attrs.define
class Pieces(toy.Climber):
    @rlkernel.hookimpl
    def make_trainer(self, run):
        return InPieces(self, run, self.samples, self.length)


class InPieces(toy.Climb):
    def update(self):
        run = self.run
        points = torch.tensor([1.0, 2.0, 3.0, 10.0], requires_grad=True)
        for piece in points.split(3):
            run.loss(toy.PointBatch(points=piece), len(piece) / 4).backward()
        run.record("gradient_spread", points.grad.max() - points.grad.min())
        run.record("gradient", points.grad[0])
        return 4


@pytest.fixture
def reward():
    rlkernel.run(toy.config(), out="run")
    overrides = {"rewards": {"fixed": {"use": Fixed, "weight": 2}}}
    with rlkernel.load("run", overrides, trust=True) as trainer:

        def reward(value):
            trainer.run.config.rewards["fixed"].instance.value = value
            return trainer.run.reward(toy.PointBatch(points=np.zeros((2, 3)), mask=MASK)).tolist()

        yield reward


def test_scores_are_broadcast_from_the_left_weighted_and_masked(reward):
    assert reward(np.array([1, 2])) == [[2, 2, 2], [4, 0, 0]]
    assert reward(np.where(MASK, 1, np.nan)) == [[2, 2, 2], [2, 0, 0]]


def test_any_tensor_is_read(reward):
    scores = torch.tensor([1.0, 2.0], requires_grad=True)
    for value in [scores, scores.bfloat16(), list(scores.bfloat16()), [scores[0], 2]]:
        assert reward(value) == [[2, 2, 2], [4, 0, 0]]


def test_a_trainer_may_score_with_some_of_the_rewards():
    twice = {"rewards": {"a": {"use": Fixed, "weight": 2}, "b": {"use": Fixed}}}
    with rlkernel.load(rlkernel.run(toy.config()), twice, trust=True) as trainer:
        first = trainer.run.config.rewards["a"]
        first.instance.value = [1, 3]  # The other would fail, since it returns nothing.
        assert trainer.run.reward(toy.PointBatch(points=np.zeros(2)), [first]).tolist() == [2, 6]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.ones(3), r"the shape \(3,\) for a batch of shape \(2, 3\)"),
        (np.array([1, np.inf]), "NaN or infinite"),
        (None, "returned nothing"),
        ("high", "did not return an array of numbers"),
    ],
)
def test_a_bad_score_names_its_reward(reward, value, message):
    with pytest.raises(rlkernel.RunError, match=f"reward 'fixed' .*{message}"):
        reward(value)


def test_unequal_pieces_give_the_loss_and_gradient_of_the_whole():
    config = toy.config(
        trainer={"use": Pieces}, rewards={}, losses={"mean": {"use": Mean, "weight": 3}}
    )
    first = {name: series.value[0] for name, series in rlkernel.run(config).metrics().items()}
    assert (first["losses/mean"], first["losses/total"]) == (4, 12)
    assert (first["gradient"], first["gradient_spread"]) == (0.75, 0)


@pytest.mark.parametrize(("headline", "first"), [(None, "reward total"), ("wins", "wins")])
def test_the_closing_table_has_each_reward_and_their_sum_and_a_named_headline(headline, first):
    terms = {"rewards": {"a": {"use": Fixed, "weight": 2}, "b": {"use": Fixed, "weight": -1}}}
    own = [rlkernel.Result("trained", measure, 1) for measure in ("length", "wins")]
    scores = {
        "untrained": {"a": [1, np.nan, np.nan], "b": [1, 3, np.nan]},
        "trained": {"a": [2, 4, 6], "b": [1, 1, 1]},
        "search": {"a": [np.nan], "b": [5]},
    }
    with rlkernel.load(rlkernel.run(toy.config()), terms, trust=True) as trainer:
        rows = trainer.run.closing_table(own, scores, headline=headline)
    assert {row.measure for row in rows if row.headline} == {rows[0].measure} == {first}
    values = {(row.system, row.measure): row.value for row in rows}
    assert [values["untrained", f"reward {label}"] for label in ("a", "b", "total")] == [1, 2, -1]
    assert values["change from search", "reward total"] == 8
    assert ("search", "reward a") not in values
    assert {row.better for row in rows if row.measure == "reward b"} == {"lower"}
