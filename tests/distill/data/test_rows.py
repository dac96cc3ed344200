import csv
import json
from pathlib import Path

import pyarrow.parquet
import pytest

import rlkernel
from rlkernel_distill import Encoder
from rlkernel_distill.data import conversations, files
from tests.distill import spies, tiny

USER, ASSISTANT = {"role": "user", "content": "Café?"}, {"role": "assistant", "content": "Oui."}
CALL = {"type": "function", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
TOOL_ROW = {
    "tools": [{"type": "function", "function": {"name": "weather", "description": "Look up"}}],
    "messages": [
        USER,
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "content": "rain"},
        ASSISTANT,
    ],
}
NOTES = {"losses": {"notes": spies.use("Notes")}, "stop": None}


def read(name):
    return [conversations.read(record) for record in files.read(Path(name))]


def encode(words, row, max_length=200):
    """For each of a row's examples, its whole text and its supervised text."""
    (conversation,) = read(tiny.write_rows([row]))
    examples = Encoder(words, max_length).examples(conversation)
    return [(words.decode(each.tokens), words.decode(each.labels)) for each in examples]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [USER, ASSISTANT]},
        {"messages": [USER | {"content": [{"type": "text", "text": "Café?"}]}, ASSISTANT]},
        {"messages": [{"role": "system", "content": ""}, USER, ASSISTANT]},
        {"prompt": "Café?", "completion": "Oui."},
        {"prompt": [USER], "completion": [ASSISTANT]},
        {"conversations": [{"from": "human", "value": "Café?"}, {"from": "GPT", "value": "Oui."}]},
        {"instruction": "Café?", "input": "", "output": "Oui."},
        {"instruction": "Café?", "input": float("nan"), "output": "Oui."},
        {"Input": "Café?", "OUTPUT": "Oui.", "text": None},
    ],
)
def test_every_row_shape_gives_the_same_conversation(row):
    assert read(tiny.write_rows([row]))[0].messages == [USER, ASSISTANT]


def test_an_alpaca_input_follows_its_instruction(words):
    ((text, _),) = encode(words, {"instruction": "Add.", "input": "1 2", "output": "3"})
    assert "Add.\n\n1 2" in text


def test_plain_text_is_supervised_throughout_and_ends_with_a_stop(words):
    assert encode(words, {"text": "A b c"}) == [("A b c<|end|>", " b c<|end|>")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.jsonl", '\ufeff\r\n{"prompt": "Café?", "completion": "Oui."}\r\n\r\n'),
        ("a.JSON", '[\n {"prompt": "Café?",\n  "completion": "Oui."}\n]\n'),
        ("a.json", '{"prompt": "Café?", "completion": "Oui."}\n'),
        ("a.csv", "\ufeffPrompt;Completion\r\n\r\nCafé?;Oui.\r\n;\r\n"),
        ("a.csv", '\nprompt, completion\n"Café?", Oui.\n'),
        ("a.csv", '"prompt"|"completion"\nCafé?|Oui.\n'),
        ("a.tsv", "prompt\tcompletion\nCafé?\tOui.\n"),
        ("a.csv", "\ufeffsep=;\r\nprompt;completion\r\nCafé?;Oui.\r\n"),
        ("a.csv", '"sep=^"\nprompt^completion^notes, if any\nCafé?^Oui.\n'),
        ("a.json", '[\n {"prompt": "Café?", "completion": "Oui."},\n]\n'),
    ],
)
def test_files_are_read_as_people_save_them(name, text):
    Path(name).write_bytes(text.encode())
    assert [each.messages for each in read(name)] == [[USER, ASSISTANT]]


def test_messages_may_be_in_parquet_or_in_a_csv_cell():
    table = pyarrow.Table.from_pylist([TOOL_ROW])
    pyarrow.parquet.write_table(table, "a.parquet")
    with Path("a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([TOOL_ROW, map(json.dumps, TOOL_ROW.values())])
    assert read("a.parquet") == read("a.csv") == read(tiny.write_rows([TOOL_ROW]))


GOOD = b'{"prompt": "a", "completion": "b"}'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", GOOD + b'\n\n{"prompt": "c"}', "a.jsonl, line 3: .*a prompt and no answer"),
        ("a.jsonl", b'{"prompt": "c", "completion": " "}', "line 1: .*no answer"),
        ("a.jsonl", GOOD + b'\n{"prompt": ', "line 2: not JSON"),
        ("a.jsonl", b'{"topic": "c"}', "line 1: a row needs .* found topic"),
        ("a.jsonl", b'{"messages": [{"role": "usr", "content": "c"}]}', "did you mean 'user'"),
        ("a.jsonl", b'{"messages": [{"role": "user"}]}', "`content` is missing"),
        ("a.jsonl", b'{"text": "c", "split": "tset"}', "line 1: unknown split 'tset'"),
        ("a.jsonl", b'{"text": "c", "split": "test"}', "has no training rows"),
        ("a.jsonl", b'{"text": "caf\xe9"}', "not UTF-8"),
        ("a.jsonl", rb'{"text": "cut \ud83d"}', "line 1: `text` holds half of a character"),
        ("a.jsonl", b"\n", "has no rows"),
        ("a.json", b"[\n" + GOOD + b",\n7\n]", "a.json, row 2: a row must be an object"),
        ("a.json", b"[\n" + GOOD + b",\n", "a.json, line 3: not JSON"),
        ("a.csv", b'prompt,completion\n"a\nb",c\nd,\n', "a.csv, line 4: .*no answer"),
        ("a.csv", b"prompt,completion\na,b,c\n", "line 2: more cells than columns"),
        ("a.csv", b"sep=;\ntext\na, b\nc;d\n", "line 4: more cells than columns"),
        ("a.parquet", b"not really", "not a Parquet file"),
        ("a.txt", b"a", "ends in one of .jsonl"),
        pytest.param("a.jsonl", b"[" * 99_999, "line 1: .*nested too deep", id="deep"),
        pytest.param("a.jsonl", b"x" * 2_000_001, "line 1: .*over the limit", id="long line"),
        pytest.param("a.json", b'{"text": "%s"}' % (b"x" * 2_000_001), "the limit", id="long row"),
        pytest.param(
            "a.json", json.dumps({"messages": [USER] * 2001}).encode(), "2,000 messages", id="turns"
        ),
    ],
)
def test_a_bad_row_is_named_before_any_model_loads(config, tmp_path, name, content, message):
    Path(name).write_bytes(content)
    (tmp_path / "no-model").mkdir()
    with pytest.raises(rlkernel.InputError, match=message):
        tiny.train(config, data=name, student="no-model")
    assert not Path("run").exists()


def test_a_row_that_the_chat_template_refuses_is_named(config):
    refusal = "{% if 'brief' in messages | string %}{{ raise_exception('too brief') }}{% endif %}"
    student = tiny.save_model("student", words=tiny.tokenizer(refusal + tiny.CHATML))
    rows = [tiny.ROWS[0], tiny.ROWS[1] | {"system": "Be brief."}]
    with pytest.raises(rlkernel.InputError, match=r"line 2: .*template refuses it: too brief"):
        tiny.train(config, student=student, data=tiny.write_rows(rows))


DIALOGUE = {"messages": [USER, ASSISTANT, USER, {"role": "assistant", "content": "Non."}]}


def test_every_assistant_turn_and_its_stop_is_supervised_though_the_template_marks_none(words):
    assert words.pad_token == words.eos_token
    assert [labels for _, labels in encode(words, DIALOGUE)] == ["Oui.<|end|>Non.<|end|>"]


def test_a_model_with_no_chat_template_gets_a_plain_one():
    ((text, labels),) = encode(tiny.tokenizer(None), DIALOGUE)
    assert text == "User: Café?\nAssistant: Oui.<|end|>\nUser: Café?\nAssistant: Non.<|end|>"
    assert labels == " Oui.<|end|> Non.<|end|>"


def test_a_template_that_rewrites_earlier_turns_gives_an_example_for_each_turn():
    thinking = "{% if loop.last and m.role == 'assistant' %}(hm){% endif %}{{ m.content }}"
    words = tiny.tokenizer(tiny.CHATML.replace("{{ m.content }}", thinking))
    first, second = encode(words, DIALOGUE)
    assert (first[1], second[1]) == ("(hm)Oui.<|end|>", "(hm)Non.<|end|>")
    assert second[0].count("(hm)") == 1


def test_tool_calls_are_written_out_for_a_template_that_would_drop_them(words):
    ((text, labels),) = encode(words, TOOL_ROW)
    call = '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call>'
    assert labels == f"{call}<|end|>Oui.<|end|>"
    assert "Look up" in text
    assert "rain" in text


def test_a_template_that_knows_tool_calls_writes_them_its_own_way():
    calls = "{% for c in m.tool_calls %}{{ c.function.name }}({{ c.function.arguments.city }})"
    words = tiny.tokenizer(tiny.CHATML.replace("<|end|>", calls + "{% endfor %}<|end|>"))
    assert encode(words, TOOL_ROW)[0][1] == "weather(Oslo)<|end|>Oui.<|end|>"


def test_truncation_cuts_the_prompt_and_keeps_the_answer(words):
    ((text, labels),) = encode(words, {"prompt": "la " * 99 + "end?", "completion": "Oui."}, 32)
    assert labels == "Oui.<|end|>"
    assert "end?" in text


def test_an_answer_that_is_cut_is_not_taught_to_stop_there(words):
    ((text, labels),) = encode(words, {"prompt": "la " * 99, "completion": "so " * 99}, 32)
    assert labels.startswith("so so")
    assert not text.endswith("<|end|>")


def test_truncated_rows_are_counted_and_never_leave_a_batch_with_no_labels(config):
    rows = tiny.ROWS[:1] + [row | {"prompt": row["prompt"] * 30} for row in tiny.ROWS[:7]]
    run = tiny.train(config, NOTES, data=tiny.write_rows(rows), max_length=64, batch_size=1)
    (event,) = tiny.events(run, "truncated")
    assert "7 of 8 rows are cut to 64 tokens" in event["message"]
    assert all(loss > 0 for loss in tiny.metric(run, "losses/total"))


def trained_texts(words):
    return [words.decode(tokens) for note in spies.notes() for tokens in note["examples"]]


def test_an_epoch_is_every_training_row_once_and_no_held_out_row(config, words):
    names = ["train", "Test", "dev", ""] * 6
    rows = [row | {"split": name} for row, name in zip(tiny.ROWS, names, strict=True)]
    tiny.train(config, NOTES, data=tiny.write_rows(rows))
    counts = [sum(row["prompt"] in text for text in trained_texts(words)) for row in rows]
    assert counts == [1, 0, 0, 1] * 6


@pytest.mark.slow
def test_rows_are_held_out_by_their_prompt_whatever_the_seed_and_order(config, words):
    rows = tiny.ROWS + [row | {"completion": "Again."} for row in tiny.ROWS]
    held_out = []
    for seed, ordered in enumerate([rows, rows[::-1]]):
        tiny.train(config, NOTES | {"seed": seed}, out=f"{seed}", data=tiny.write_rows(ordered))
        seen = "".join(trained_texts(words))
        held_out.append({row["prompt"] for row in rows if row["prompt"] not in seen})
        Path("notes.jsonl").unlink()
    assert held_out[0] == held_out[1]
    assert len(held_out[0]) == 3


def test_turns_past_the_length_limit_cost_nothing_and_change_nothing(words, monkeypatch):
    encoder, rendered = Encoder(words, 64), []
    short = encoder.examples(conversations.Conversation([USER, ASSISTANT] * 10))
    counted = spies.counting(words.apply_chat_template, rendered)
    monkeypatch.setattr(words, "apply_chat_template", counted, raising=False)
    assert encoder.examples(conversations.Conversation([USER, ASSISTANT] * 1000)) == short
    assert 0 < len(rendered) < 20


@pytest.mark.parametrize(("prompt", "reply"), [(999, 1), (1, 999), (999, 999)])
def test_text_far_past_the_length_limit_changes_nothing(words, prompt, reply):
    encoder = Encoder(words, 64)
    far = encoder.exchange("Go on. " * prompt, "Yes, do. " * reply)
    assert far == encoder.exchange("Go on. " * min(prompt, 40), "Yes, do. " * min(reply, 40))
    assert far.truncated
