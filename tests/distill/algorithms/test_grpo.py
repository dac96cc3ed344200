import hypothesis
import peft
import pytest
import torch
from hypothesis import strategies as st

import rlkernel
from rlkernel.testing import repeatable_metrics
from rlkernel_distill import Encoder, LanguageModel
from rlkernel_distill.models import decoding
from rlkernel_distill.models.kv_cache import KVCache
from rlkernel_distill.models.limits import BatchLimits
from rlkernel_distill.models.merging import merged
from tests.distill import spies, tiny
from tests.distill.algorithms.test_preferences import PAIRS
from tests.distill.models.test_fast_path import ARCHITECTURES, ONE_PLAIN_STEP
from tests.distill.test_training import ask

VOWELS = {"rewards.task": spies.use("vowels"), "evaluate": False}


def token_log_probs(model, words, note, temperature):
    found = []
    for question, ids in zip(note["prompts"], note["ids"], strict=True):
        prompt = words(f"<|start|>user\n{question}<|end|>\n<|start|>assistant\n").input_ids
        logits = model(torch.tensor([prompt + ids])).logits[0, len(prompt) - 1 : -1]
        found.append((logits / temperature).log_softmax(1)[range(len(ids)), ids])
    return torch.cat(found)


def plain_grpo(model, words, note, *, steps, clip, beta, temperature, rate):
    """The textbook way: a sample at a time, with every logit and nothing merged or skipped."""
    rewards = torch.tensor(note["scores"]).view(-1, 4)
    advantages = (rewards - rewards.mean(1, True)) / (rewards.std(1, keepdim=True) + 1e-4)
    advantages = advantages.flatten().repeat_interleave(torch.tensor([*map(len, note["ids"])]))
    with torch.no_grad():
        old = token_log_probs(model, words, note, temperature)
        with model.disable_adapter():
            reference = token_log_probs(model, words, note, temperature)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.SGD(weights, rate, momentum=0.9)
    for _ in range(steps):
        new = token_log_probs(model, words, note, temperature)
        ratio = (new - old).exp()
        gain = torch.min(ratio * advantages, ratio.clamp(1 - clip, 1 + clip) * advantages)
        kl = (reference - new).exp() - (reference - new) - 1
        optimizer.zero_grad()
        (beta * kl - gain).mean().backward()
        optimizer.step()


@pytest.mark.parametrize(
    ("steps", "beta", "temperature", "options"),
    [
        (1, 0.0, 1.0, {}),
        (1, 0.0, 0.1, {"micro_batch_tokens": 40}),  # Samples repeat, and groups tie.
        (3, 0.5, 0.7, {}),
        (3, 0.5, 0.7, {"fast": False}),
    ],
)
def test_an_update_is_that_of_a_plain_grpo(config, grpo, words, steps, beta, temperature, options):
    start = tiny.train(config, {"evaluate": False}, out="start", validation_share=0)
    options = ONE_PLAIN_STEP | options | {"learning_rate": 0.05, "schedule": "constant"}
    options |= {"steps_per_batch": steps, "kl_weight": beta, "sampling_temperature": temperature}
    options |= {"initial_weights": "start", "batch_size": 6, "clip_range": 0.02}
    run = tiny.train(grpo, VOWELS | {"stop.updates": 1}, **options)

    base = tiny.load_model(config["trainer"]["student"])
    model = peft.PeftModel.from_pretrained(base, "start/artifacts/adapter", is_trainable=True)
    (note,) = spies.notes()
    settings = {"steps": steps, "beta": beta, "temperature": temperature}
    plain_grpo(model, words, note, clip=0.02, rate=0.05, **settings)
    model.save_pretrained("plain/artifacts/adapter", save_embedding_layers=False)
    expected = tiny.read_adapter("plain") - tiny.adapter(start)
    assert (tiny.adapter(run) - tiny.adapter(start) - expected).norm() < 1e-3 * expected.norm()
    assert steps == 1 or tiny.metric(run, "clip_fraction")[0] > 0
    assert temperature > 0.1 or len(set(map(tuple, note["ids"]))) < len(note["ids"])


@pytest.mark.slow
def test_the_reward_rises_on_held_out_prompts(grpo):
    changes = {"rewards.task": spies.use("vowels"), "stop.updates": 30}
    run = tiny.train(grpo, changes, group_size=8, learning_rate=0.02, test_share=0.4)
    assert tiny.results(run)["change", "reward task"].low > 0
    assert run.verdict().startswith("Verdict: failed. The model collapsed")  # Onto vowels.


@pytest.mark.slow
def test_the_kl_term_holds_the_policy_near_the_model_without_its_adapter(grpo):
    changes, rate = VOWELS | {"stop.updates": 8}, {"learning_rate": 0.02, "validation_share": 0}
    weak, strong = (
        tiny.metric(tiny.train(grpo, changes, out=str(weight), kl_weight=weight, **rate), "kl")
        for weight in (1e-6, 20)
    )
    assert weak[0] == strong[0] == pytest.approx(0, abs=1e-6)
    assert sum(strong[4:]) < sum(weak[4:]) / 2


@pytest.mark.slow
def test_a_resumed_run_is_exactly_one_that_was_left_alone(config, grpo):
    tiny.train(config, {"evaluate": False}, out="start")
    options = {"initial_weights": "start", "kl_weight": 0.1, "steps_per_batch": 2}
    changes = {"stop.updates": 6, "checkpoint.every_updates": 2} | ask("shrink", 2)
    alone = tiny.train(grpo, changes, out="alone", **options)
    tiny.train(grpo, changes | ask("stop", 3), **options)
    rlkernel.RunDirectory("start").path.rename("moved")  # The run no longer needs it.
    resumed = rlkernel.resume("run", ["observers.stop=null"], trust=True, quiet=True)
    assert repeatable_metrics("run") == repeatable_metrics("alone")
    assert resumed.results() == alone.results()


@pytest.mark.slow
def test_a_shrink_changes_neither_the_samples_nor_the_update(grpo):
    options = {"optimizer": "sgd", "micro_batch_tokens": 100, "validation_share": 0}
    whole = tiny.train(grpo, VOWELS, out="whole", group_size=12, **options)
    shrunk = tiny.train(grpo, VOWELS | ask("shrink", 1), group_size=12, **options)
    assert spies.notes()[:3] == spies.notes()[3:]
    torch.testing.assert_close(tiny.adapter(shrunk), tiny.adapter(whole))


@pytest.mark.slow
def test_rewards_the_teachers_kl_and_a_module_add_their_gradients(grpo, teacher):
    def step(reward, kl, module):
        weights = {"rewards.task.weight": reward, "losses.reverse_kl.weight": kl}
        changes = VOWELS | weights | {"trainer.modules.ethics.weight": module, "stop.updates": 1}
        changes["trainer.modules.ethics.data"] = tiny.write_rows(PAIRS, "pairs.jsonl")
        out = f"{reward}-{kl}-{module}"
        return tiny.adapter(tiny.train(grpo, changes, out, teacher=teacher, **ONE_PLAIN_STEP))

    none = step(0, 0, 0)
    parts = [step(1, 0, 0) - none, step(0, 1, 0) - none, step(0, 0, 1) - none]
    assert min(part.norm() for part in parts) > 0.01
    expected = parts[0] + 0.5 * parts[1] + 2 * parts[2]
    torch.testing.assert_close(step(1, 0.5, 2) - none, expected, atol=1e-4, rtol=1e-3)


@pytest.mark.slow
def test_a_run_that_starts_from_another_calls_that_one_untrained(config, grpo):
    scoring = {"rewards.task": spies.use("vowels"), "trainer.max_new_tokens": 6}
    scoring |= {"trainer.test_share": 0.4, "trainer.validation_share": 0}
    first = tiny.results(tiny.train(config, scoring, out="first", learning_rate=0.05))
    second = tiny.results(tiny.train(grpo, scoring, initial_weights="first"))
    before, after = (first[system, "reward task"].value for system in ("untrained", "trained"))
    assert second["untrained", "reward task"].value == after != before


@pytest.mark.parametrize(
    ("changes", "cure"),
    [
        ({"trainer.initial_weights": "nowhere"}, "neither a finished run nor a LoRA adapter"),
        ({"rewards": None}, "this algorithm needs one"),
        ({"losses.reverse_kl": {}}, "needs trainer.teacher"),
        ({"losses.likelihood": {}}, "distill/chat first"),
        ({"trainer.algorithm": "distillation"}, "group_size: is for the algorithm grpo"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cure(grpo, changes, cure):
    with pytest.raises(rlkernel.InputError, match=cure):
        tiny.train(grpo, changes)


def test_an_adapter_of_another_rank_is_refused_with_the_options_that_it_needs(config, grpo):
    tiny.train(config, {"evaluate": False}, out="start")
    with pytest.raises(rlkernel.InputError, match=r"lora\.rank=4 trainer\.lora\.alpha=8"):
        tiny.train(grpo, initial_weights="start", lora={"rank": 8})


def test_a_run_shows_its_samples_and_says_when_they_tie_or_are_cut_off(grpo):
    stuck = tiny.train(grpo, {"rewards.task.use": "exact_match", "evaluate": False}, out="stuck")
    (tied,), (cut,) = tiny.events(stuck, "tied_groups"), tiny.events(stuck, "truncated_samples")
    assert "100% of groups" in tied["message"]
    assert "trainer.max_new_tokens" in cut["message"]

    run = tiny.train(grpo, VOWELS, validation_share=0)
    first, shown = spies.notes()[0], tiny.events(run, "samples")[0]["samples"]
    assert not tiny.events(run, "tied_groups")
    assert [each["reward"] for each in shown] == sorted(first["scores"][:4], reverse=True)
    assert {each["prompt"] for each in shown} == {first["prompts"][0]}


def both_paths(folder, words):
    fast, plain = (
        LanguageModel(
            tiny.load_model(folder), Encoder(words, 64), BatchLimits(24, 5, 5), torch.float32, 400
        )
        for _ in range(2)
    )
    assert fast.enable_fast_path() is None
    fast.model.generate = None  # Only its own decoder is left to it.
    return fast, plain


@pytest.fixture(scope="module", params=[kind for kind in ARCHITECTURES if kind != "gemma2"])
def models(request, tmp_path_factory, words):
    """Gemma 2 has attention of its own, so transformers samples from it."""
    folder, kind = tmp_path_factory.mktemp("model"), request.param
    fast, plain = both_paths(
        tiny.save_model(folder, kind, words=words, **ARCHITECTURES[kind]), words
    )
    fast.model.generation_config.eos_token_id = list(range(0, 400, 5))  # So that rows end early.
    return fast, plain


@hypothesis.settings(max_examples=8)
@hypothesis.given(st.lists(st.lists(st.integers(2, 3), min_size=1, max_size=4), min_size=1))
def test_the_decoder_samples_what_a_whole_forward_pass_for_each_token_does(models, prompts):
    (fast, plain), prompts = models, [tuple(prompt) for prompt in prompts[:4]] * 3
    torch.manual_seed(0)
    replies = fast.generate(prompts, 6, temperature=0.1)
    torch.manual_seed(0)
    for prompt, reply, uniforms in zip(prompts, replies, torch.rand(len(prompts), 6), strict=True):
        logits = plain.model(torch.tensor([prompt + reply])).logits[0, len(prompt) - 1 : -1]
        below = (logits / 0.1).softmax(1).cumsum(1) <= uniforms[: len(reply), None]
        assert list(reply) == below.sum(1).tolist()
        assert not set(reply[:-1]) & set(fast.stops)
        assert reply[-1] in fast.stops or len(reply) == 6


@pytest.mark.parametrize("by_branch", [True, False])
def test_a_cache_gives_the_same_replies_and_reads_only_what_is_new(student, words, by_branch):
    (fast, plain), cache, read = both_paths(student, words), KVCache(), []
    fast._by_branch = by_branch
    first = [(2, 3, 4, 5), (2, 3, 6)]
    replies = fast.generate(first, 4, cache=cache)
    second = [(*prompt, *reply, 7, 8) for prompt, reply in zip(first, replies, strict=True)]
    embeddings = fast.model.get_input_embeddings()
    with embeddings.register_forward_hook(lambda _, given, __: read.append(given[0].numel())):
        assert fast.generate(second, 4, cache=cache) == plain.generate(second, 4)
    assert read[0] == 2 * 3  # Each reply's last token, and the two after it.


def test_tokens_are_drawn_as_often_as_they_are_likely():
    shares = torch.tensor([[0.1, 0.0, 0.6, 0.3]])
    drawn = decoding.draw(shares.log(), [0] * 1000, (torch.arange(1000) + 0.5) / 1000)
    assert drawn.bincount().tolist() == [100, 0, 600, 300]


@pytest.mark.parametrize("kind", ["llama", "gpt_neox", "gpt2"])
def test_merged_weights_give_the_adapters_logits_and_are_then_put_away(words, kind):
    base = tiny.load_model(tiny.save_model("model", kind, words=words))
    settings = {"target_modules": "all-linear", "fan_in_fan_out": kind == "gpt2"}
    model = peft.get_peft_model(base, peft.LoraConfig(init_lora_weights=False, **settings))
    tokens = torch.arange(12).view(2, 6)
    with torch.no_grad(), merged(model):
        found = model(tokens).logits
    expected = model(tokens).logits
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert expected.requires_grad


def test_an_adapter_that_is_finer_than_bfloat16_still_moves_the_merged_weights():
    layer = torch.nn.Sequential(torch.nn.Linear(512, 512, bias=False))
    config = peft.LoraConfig(r=1, lora_alpha=1, target_modules=["0"])
    model = peft.get_peft_model(layer.bfloat16(), config)
    for name, weight in model.named_parameters():
        weight.data.fill_(0.001 if "lora_B" in name else 1)  # The next bfloat16 is 1.0078.
    with torch.no_grad(), merged(model):
        weights = model(torch.eye(512).bfloat16())
    assert weights.float().mean().item() == pytest.approx(1.001, abs=2e-5)
