"""Teachers of any kind answer rows with tools, and the student learns the calls in its own form."""

import json
from pathlib import Path

import pytest
import torch

import rlkernel
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.teachers.cache import digest
from rlkernel_distill.teachers.endpoint import EndpointWriter, endpoint_cache
from rlkernel_distill.teachers.endpoint_options import EndpointOptions
from rlkernel_distill.teachers.writer import Request
from tests.distill import servers, tiny
from tests.distill.teachers.answers import KEY, NOTES, QUICK, for_row_2, text_in_files, trained_on

DOOR = {"type": "object", "properties": {"door": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "lock", "parameters": DOOR}}]


def call(name="lock", **arguments):
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


def calling(arguments, finish_reason="tool_calls"):
    status, body = servers.completion(None, finish_reason)
    function = {"name": "lock", "arguments": arguments}
    body["choices"][0]["message"]["tool_calls"] = [{"id": "x", "function": function}]
    return status, body


def replies(run):
    lines = Path(run, "artifacts/teacher.jsonl").read_text("utf-8").splitlines()
    return [row["messages"][-1] for row in map(json.loads, lines)]


def writer_for(server):
    options = EndpointOptions(base_url=server.url)
    return EndpointWriter(options, "big", endpoint_cache(options, "big", Path("cache")), 5, 1.0)


@pytest.fixture
def doors(prompts):
    tiny.write_rows([{"prompt": f"Say {n}", "tools": TOOLS} for n in range(4)])
    return prompts


@pytest.mark.parametrize("finish_reason", ["tool_calls", "stop"])
def test_an_endpoints_calls_are_learnt_and_cached(doors, endpoint, words, finish_reason):
    endpoint.reply = lambda prompt, _: calling(json.dumps({"door": prompt[4:]}), finish_reason)
    run = tiny.train(doors, QUICK | NOTES)
    assert endpoint.requests[0]["tools"] == TOOLS
    spelt = '<tool_call>{"name": "lock", "arguments": {"door": "1"}}</tool_call><|end|>'
    assert any(text.endswith(spelt) for text in trained_on(words))
    assert replies(run)[1] == {"role": "assistant", "content": "", "tool_calls": [call(door="1")]}
    assert replies(tiny.train(doors, QUICK, out="again")) == replies(run)
    assert len(endpoint.requests) == 4


def test_rewards_choose_among_an_endpoints_calls(doors, endpoint):
    endpoint.reply = lambda _, body: calling({"door": "back" if "seed" in body else "front"})
    Path("back.py").write_text(
        "def score(batch):\n"
        "    made = [str(calls) for calls in batch.tool_calls]\n"
        "    return ['back' in a and 'back' in b for a, b in zip(made, batch.completions)]"
    )
    run = tiny.train(doors, QUICK | {"rewards.back.use": "back.py:score"}, best_of=2)
    assert [each["tool_calls"] for each in replies(run)] == [[call(door="back")]] * 4


@pytest.mark.parametrize("arguments", ['{"door": ', "[1]", '{"door": NaN}'])
def test_a_malformed_call_loses_its_row(doors, endpoint, arguments):
    for_row_2(endpoint, calling(arguments))
    run = tiny.train(doors, QUICK)
    assert len(replies(run)) == 3
    assert "malformed tool call" in tiny.events(run, "failed_answers")[0]["message"]


def test_a_key_in_a_call_is_not_kept(doors, endpoint):
    for_row_2(endpoint, calling(json.dumps({"door": [KEY]})))
    assert replies(tiny.train(doors, QUICK))[2]["tool_calls"] == [call(door=["[the key]"])]
    assert KEY.encode() not in text_in_files()


def test_each_result_is_sent_with_the_id_of_its_call(endpoint):
    calls = [call("look"), call(door="é") | {"id": "b"}, call("wait"), call("wait")]
    marks = [{"tool_call_id": "b"}, {"name": "wait"}, {}, {}]
    messages = [
        {"role": "user", "content": "Go"},
        {"role": "assistant", "content": "", "tool_calls": calls},
        *({"role": "tool", "content": "Say ok", **mark} for mark in marks),
    ]
    conversation = Conversation(messages, [TOOLS[0]["function"]])
    writer_for(endpoint).write([Request(conversation, 0, "here")])
    (sent,) = endpoint.requests
    _, made, *results = sent["messages"]
    ids = [each["id"] for each in made["tool_calls"]]
    assert [ids.index(each["tool_call_id"]) for each in results] == [1, 2, 0, 3]
    assert made["tool_calls"][1]["function"] == {"name": "lock", "arguments": '{"door": "é"}'}
    assert sent["tools"] == TOOLS


def test_an_answer_that_an_earlier_release_cached_is_not_asked_for_again(endpoint):
    writer, messages = writer_for(endpoint), [{"role": "user", "content": "Say 1"}]
    body = {"model": "big", "messages": messages, "max_tokens": 5, "temperature": 0}
    stored = torch.tensor(list(b'["one", false]'), dtype=torch.uint8)
    writer.cache.add({digest((2, body, 0)): {"json": stored}})
    (answer,) = writer.write([Request(Conversation(messages), 0, "here")])
    assert (answer.message, endpoint.requests) == ({"role": "assistant", "content": "one"}, [])


@pytest.mark.slow
def test_a_local_teacher_with_another_tokenizer_teaches_its_calls(doors, words):
    def teacher(name, reply):
        worked = [
            {"messages": [{"role": "user", "content": f"Say {n}"}, reply], "tools": TOOLS}
            for n in range(4)
        ]
        theirs = tiny.save_model(Path(f"{name}-base"), words=tiny.tokenizer(sample="ethics"))
        options = {"student": theirs, "teacher": None, "teacher_writes": "nothing", "train": "all"}
        options |= {"data": tiny.write_rows(worked, f"{name}.jsonl"), "learning_rate": 0.02}
        tiny.train(doors, QUICK | {"stop.updates": 60}, out=name, **options)
        return {"teacher": f"{name}/artifacts/model", "max_new_tokens": 80}

    reply = {"role": "assistant", "content": "", "tool_calls": [call(door="a")]}
    run = tiny.train(doors, QUICK | NOTES, **teacher("good", reply))
    assert replies(run) == [reply] * 4
    assert trained_on(words)[0].endswith('{"door": "a"}}</tool_call><|end|>')
    broken = {"role": "assistant", "content": "<tool_call>lock</tool_call>"}
    with pytest.raises(rlkernel.InputError, match="malformed tool call"):
        tiny.train(doors, QUICK, out="refused", **teacher("bad", broken))
