"""Teachers that give only text, and which of their answers are whole enough to train on."""

import threading

import pytest
import torch

import rlkernel
import rlkernel_distill
from tests.distill import tiny
from tests.distill.servers import completion, needs
from tests.distill.teachers.answers import (
    KEY,
    NOTES,
    QUICK,
    for_row_2,
    kept,
    text_in_files,
    trained_on,
)
from tools import model_servers


def test_a_teacher_with_another_tokenizer_answers_in_its_own_template(prompts, words):
    theirs = tiny.tokenizer("{{ greeting }}" + tiny.CHATML, sample="ethics")
    other = tiny.save_terse_model("other", theirs, seed=5)
    options = {"teacher": other, "teacher_template_options": {"greeting": "Hello"}}
    run = tiny.train(prompts, QUICK | NOTES, **options)
    expected = []
    for n in range(4):
        asked = theirs(f"Hello<|start|>user\nSay {n}<|end|>\n<|start|>assistant\n").input_ids
        made = tiny.load_model(other).generate(torch.tensor([asked]), max_new_tokens=5)
        expected.append(theirs.decode(made[0, len(asked) :], skip_special_tokens=True).strip())
    assert kept(run) == expected
    replies = [text.partition("assistant\n")[2] for text in trained_on(words)]
    assert [reply.removesuffix("<|end|>") for reply in replies] == expected
    with rlkernel_distill.chat(run, trust=True) as chat:
        assert chat.say("Say 0", "teacher", max_new_tokens=5) == expected[0]


def test_an_endpoint_is_asked_side_by_side_once_and_its_key_is_not_kept(prompts, endpoint, words):
    def reply(prompt, _):
        together.wait()
        return completion(prompt[4:])

    together, endpoint.reply = threading.Barrier(4, timeout=60), reply
    changes = {"trainer.endpoint.parameters": {"top_p": 0.5, "temperature": None}} | QUICK
    tiny.train(prompts, changes | NOTES)
    assert trained_on(words)[1] == "<|start|>user\nSay 1<|end|>\n<|start|>assistant\n1<|end|>"
    assert kept(tiny.train(prompts, changes, out="again")) == ["0", "1", "2", "3"]
    assert len(endpoint.requests) == 4
    del endpoint.requests[0]["messages"]
    sent = {"model": "big", "max_tokens": 5, "top_p": 0.5, "key": f"Bearer {KEY}"}
    assert endpoint.requests[0] == sent
    assert KEY.encode() not in text_in_files()


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (completion("two", "eos"), "two"),
        (completion("a \ud83d"), "a ?"),
        (completion([{"type": "thinking", "text": "Hm"}, {"type": "text", "text": "two"}]), "two"),
        (completion(f"Bearer {KEY}"), "Bearer [the key]"),
    ],
)
def test_a_whole_answer_is_kept_as_its_text(prompts, endpoint, reply, text):
    for_row_2(endpoint, reply)
    assert kept(tiny.train(prompts, QUICK)) == ["0", "1", text, "3"]
    assert KEY.encode() not in text_in_files()


@pytest.mark.parametrize(
    ("reply", "parameters", "limit", "cached"),
    [
        (completion("tw", "length"), {}, "at trainer.max_new_tokens=5", True),
        (completion(None, "length"), {"max_completion_tokens": 9}, "completion_tokens=9", True),
        (completion("two " * 600), {}, "trainer.max_length", True),
        (completion("tw", "length"), {"max_tokens": None}, "the server's own limit", False),
        (
            completion("tw", "length", usage={"prompt_tokens": 9, "total_tokens": 11}),
            {},
            "context size, short of trainer.max_new_tokens=5",
            False,
        ),
    ],
)
def test_a_fragment_is_left_out_and_its_limit_named(
    prompts, endpoint, words, reply, parameters, limit, cached
):
    for_row_2(endpoint, reply)
    changes = QUICK | {"trainer.endpoint.parameters": parameters}
    run = tiny.train(prompts, changes | NOTES)
    replies = [text.partition("assistant\n")[2] for text in trained_on(words)]
    assert replies == ["0<|end|>", "1<|end|>", "3<|end|>"]
    (event,) = tiny.events(run, "truncated_answers")
    assert (event["rows"], limit in event["message"]) == (1, True)
    assert ("2" in kept(tiny.train(prompts, changes, out="again"))) != cached


@pytest.mark.parametrize("sample", ["chat", "ethics"], ids=["same tokenizer", "another"])
def test_a_local_teachers_fragments_are_not_trained_on(prompts, sample):
    teacher = tiny.save_terse_model("writer", tiny.tokenizer(sample=sample))
    with pytest.raises(rlkernel.InputError, match=r"0 of 4.*cut off at trainer.max_new_tokens=1;"):
        tiny.train(prompts, QUICK, teacher=teacher, max_new_tokens=1)
    assert len(kept(tiny.train(prompts, QUICK, teacher=teacher, max_new_tokens=2))) == 4


@needs("llama-server")
@pytest.mark.slow
def test_llama_server_teaches_what_the_model_in_it_says(prompts):
    options = {"student": "terse", "teacher": None, "teacher_writes": "nothing"}
    rows = tiny.write_rows(tiny.ROWS, "answered.jsonl")
    first = tiny.train(prompts, QUICK, out="first", data=rows, **options)
    rlkernel_distill.export(first, out="teacher.gguf", quantize="f16")
    rlkernel_distill.export(first, out="merged")
    local = tiny.train(prompts, QUICK, out="local", teacher="merged")
    rows = [{"prompt": f"Say {n}"} for n in [*range(4), "more " * 600]]
    with model_servers.llama_server("teacher.gguf") as server:
        endpoint = {"base_url": f"{server.url}/v1", "concurrency": 2}
        options = {"teacher": "any", "endpoint": endpoint, "batch_size": 5}
        served = tiny.train(prompts, QUICK, data=tiny.write_rows(rows), **options)
        with pytest.raises(rlkernel.InputError, match=r"cut off at trainer\.max_new_tokens=1"):
            tiny.train(prompts, QUICK, out="short", max_new_tokens=1, **options)
    assert kept(served) == kept(local)
    assert len(kept(served)) == 4
    assert "context size" in tiny.events(served, "failed_answers")[0]["message"]
