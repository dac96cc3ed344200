import peft
import pytest
import torch

import rlkernel
import rlkernel_distill
from tests.distill import tiny
from tests.distill.models.test_fast_path import ONE_PLAIN_STEP

PAIRS = [
    {
        "prompt": f"Count to {n}.",
        "chosen": f"Yes, it is {n}.",
        "rejected": "No idea" + "!" * (n % 9),
    }
    for n in range(40)
]


@pytest.fixture
def dpo(config):
    changes = {"algorithm": "dpo", "teacher": None, "data": tiny.write_rows(PAIRS, "pairs.jsonl")}
    return config | {"trainer": config["trainer"] | changes, "losses": {}}


def log_probs(model, words, rows, side):
    found = []
    for row in rows:
        prompt = f"<|start|>user\n{row['prompt']}<|end|>\n<|start|>assistant\n"
        tokens = words(f"{prompt}{row[side]}<|end|>", return_tensors="pt").input_ids
        each = model(tokens).logits[0, :-1].log_softmax(1).gather(1, tokens[0, 1:, None])
        found.append(each[len(words(prompt).input_ids) - 1 :].sum())
    return torch.stack(found)


def test_two_updates_are_those_of_a_plain_dpo(dpo, words):
    rows = PAIRS[:6]
    options = ONE_PLAIN_STEP | {"learning_rate": 0.05, "schedule": "constant", "batch_size": 6}
    options |= {"data": tiny.write_rows(rows), "micro_batch_tokens": 64, "beta": 0.3}
    run = tiny.train(dpo, {"stop.updates": 2}, **options)
    tiny.train(dpo, {"stop.updates": 1}, "start", **options | {"learning_rate": 1e-30})

    base = tiny.load_model(dpo["trainer"]["student"])
    model = peft.PeftModel.from_pretrained(base, "start/artifacts/adapter", is_trainable=True)
    weights, losses = [weight for weight in model.parameters() if weight.requires_grad], []
    optimizer = torch.optim.SGD(weights, 0.05, momentum=0.9)

    def margins():
        return log_probs(model, words, rows, "chosen") - log_probs(model, words, rows, "rejected")

    reference = margins().detach()
    for _ in range(2):
        losses.append(-torch.nn.functional.logsigmoid(0.3 * (margins() - reference)).mean())
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    model.save_pretrained("plain/artifacts/adapter", save_embedding_layers=False)
    assert tiny.metric(run, "losses/dpo") == pytest.approx([x.item() for x in losses], rel=1e-3)
    torch.testing.assert_close(tiny.adapter(run), tiny.read_adapter("plain"))


@pytest.mark.parametrize("algorithm", ["dpo", "simpo"])
def test_held_out_preference_accuracy_rises_and_is_the_headline(dpo, algorithm):
    options = {"algorithm": algorithm, "test_share": 0.4, "learning_rate": 0.02}
    run = tiny.train(dpo, {"stop.updates": 10}, **options)
    assert run.results()[0].measure == "preference accuracy"
    assert tiny.results(run)["change", "preference accuracy"].low > 0


def test_a_teachers_loss_on_the_chosen_replies_does_not_depend_on_the_chunks(dpo, teacher):
    changes = {"losses.forward_kl.weight": 1, "evaluate": False, "stop.updates": 2}
    whole, chunked = (
        tiny.train(dpo, changes, str(size), teacher=teacher, head_tokens=size) for size in (999, 16)
    )
    for name in ("losses/dpo", "losses/forward_kl"):
        assert tiny.metric(chunked, name) == pytest.approx(tiny.metric(whole, name), rel=1e-3)


def test_pairs_as_messages_train_as_pairs_as_text_do(dpo):
    def turn(role, text):
        return [{"role": role, "content": text}]

    rows = [
        {side: turn("user", row["prompt"]) + turn("assistant", row[side]) for side in [*row][1:]}
        for row in PAIRS
    ]
    options = {"validation_share": 0, "test_share": 0}
    chats = tiny.train(dpo, out="chats", data=tiny.write_rows(rows), **options)
    torch.testing.assert_close(tiny.adapter(chats), tiny.adapter(tiny.train(dpo, **options)))
    assert rlkernel_distill.predict("chats", "rows.jsonl", out="a.jsonl", max_new_tokens=2) == 40


def test_a_pair_of_equal_replies_is_named(dpo):
    rows = tiny.write_rows([*PAIRS[:3], PAIRS[3] | {"rejected": PAIRS[3]["chosen"]}])
    messages = [event.get("message", "") for event in tiny.train(dpo, data=rows).events()]
    assert any("line 4" in each and "are the same" in each for each in messages)


def test_pairs_given_to_grpo_are_answered_with_the_recipe_for_them(grpo):
    with pytest.raises(rlkernel.InputError, match="distill/preferences"):
        tiny.train(grpo, data=tiny.write_rows(PAIRS))


@pytest.mark.parametrize(
    ("rows", "recipe"), [(PAIRS, "distill/preferences"), ([{"prompt": "Hi"}], "distill/reward")]
)
def test_rows_that_distillation_cannot_use_are_answered_with_the_recipe_that_can(
    config, rows, recipe
):
    with pytest.raises(rlkernel.InputError, match=recipe):
        tiny.train(config, data=tiny.write_rows(rows))
