import pytest
import torch
from torch.autograd.functional import jacobian
from torch.distributions import Categorical, kl_divergence

import rlkernel
from rlkernel_distill.models import fused_logits
from tests.distill import spies, tiny

ROW = {"prompt": "Why is the sky blue?", "completion": "Air scatters blue light."}
PROMPT = "<|start|>user\nWhy is the sky blue?<|end|>\n<|start|>assistant\n"


def first_loss(config, loss, **options):
    changes = {"stop.updates": 1, "losses": {"it": loss}}
    run = tiny.train(config, changes, data=tiny.write_rows([ROW]), **options)
    return tiny.metric(run, "losses/it")[0]


@pytest.fixture
def tokens(words):
    return words(PROMPT + "Air scatters blue light.<|end|>", return_tensors="pt").input_ids


@pytest.fixture
def logits(student, teacher, words, tokens):
    start = len(words(PROMPT).input_ids) - 1
    return [tiny.load_model(m)(tokens).logits[0, start:-1].detach() for m in (student, teacher)]


def jensen_shannon(student, teacher, beta=0.2):
    mixture = Categorical(beta * teacher.probs + (1 - beta) * student.probs)
    return beta * kl_divergence(teacher, mixture) + (1 - beta) * kl_divergence(student, mixture)


DEFINITIONS = [
    ({"use": "forward_kl"}, lambda student, teacher: kl_divergence(teacher, student)),
    ({"use": "reverse_kl"}, kl_divergence),
    ({"use": "jensen_shannon", "beta": 0.2}, jensen_shannon),
]


@pytest.mark.parametrize(("loss", "definition"), DEFINITIONS)
def test_each_divergence_is_its_definition_at_its_temperature(config, logits, loss, definition):
    expected = 4 * definition(*(Categorical(logits=each / 2) for each in logits)).mean()
    found = first_loss(config, loss | {"temperature": 2}, cache={"enabled": False})
    assert found == pytest.approx(expected.item(), rel=1e-4)


@pytest.mark.parametrize(("loss", "definition"), DEFINITIONS)
@pytest.mark.slow
def test_with_a_cache_all_but_the_top_tokens_count_as_one(config, logits, loss, definition):
    top = logits[1].topk(8).indices
    kept = [(each / 2).softmax(1).gather(1, top) for each in logits]
    coarse = [Categorical(torch.cat([each, 1 - each.sum(1, keepdim=True)], 1)) for each in kept]
    found = first_loss(config, loss | {"temperature": 2}, **{"cache.top_k": 8})
    assert found == pytest.approx(4 * definition(*coarse).mean().item(), rel=1e-3)
    run = rlkernel.RunDirectory("run")
    assert tiny.metric(run, "cache/kept_mass") == pytest.approx(
        [kept[1].sum(1).mean().item()], rel=1e-4
    )
    assert "raise trainer.cache.top_k" in tiny.events(run, "cache")[0]["message"]


@pytest.mark.parametrize("loss", ["likelihood", "forward_kl"])
def test_with_no_teacher_logits_and_labels_line_up_as_in_transformers(
    config, student, words, tokens, loss
):
    labels = tokens.clone()
    labels[:, : len(words(PROMPT).input_ids)] = -100
    expected = tiny.load_model(student)(tokens, labels=labels).loss.item()
    assert first_loss(config, {"use": loss}, teacher=None) == pytest.approx(expected, rel=1e-5)


def test_a_users_loss_gets_both_models_logits_and_records_its_own_metrics(config, logits):
    found = first_loss(config, spies.use("LogitError"), cache={"enabled": False})
    assert found == pytest.approx((logits[0] - logits[1]).square().mean().item(), rel=1e-4)
    assert "teacher_peak" in rlkernel.RunDirectory("run").metrics()


def test_from_the_cache_a_users_loss_gets_the_teachers_true_top_probabilities(config, logits):
    first_loss(config, spies.use("LogitError"))
    peak = tiny.metric(rlkernel.RunDirectory("run"), "teacher_peak")
    assert peak == pytest.approx([logits[1].softmax(1).amax(1).mean().item()], rel=1e-4)


@pytest.mark.parametrize("loss", [{"use": "reverse_kl"}, spies.use("LogitError")])
def test_a_loss_that_needs_a_teacher_is_refused_without_one(config, loss):
    with pytest.raises(rlkernel.InputError, match=r"trainer\.teacher"):
        first_loss(config, loss, teacher=None)


@pytest.mark.parametrize("spread", [1, 60])
def test_the_fused_reductions_have_the_values_and_gradients_of_plain_ones(spread):
    def plain_top_and_tail(logits):
        tail = logits.scatter(1, top, -torch.inf).logsumexp(1, keepdim=True)
        return torch.cat([logits.gather(1, top), tail], dim=1)

    def plain_kl(logits):
        theirs = teacher.log_softmax(1)
        return (theirs.exp() * (theirs - logits.log_softmax(1))).sum(1)

    student, teacher = spread * torch.randn(2, 9, 20, generator=torch.Generator().manual_seed(0))
    top = teacher.topk(3).indices
    for fused, plain in [
        (lambda logits: fused_logits.top_and_tail(logits, top), plain_top_and_tail),
        (lambda logits: fused_logits.forward_kl(logits, teacher), plain_kl),
    ]:
        torch.testing.assert_close(fused(student), plain(student))
        torch.testing.assert_close(jacobian(fused, student), jacobian(plain, student))
