"""The OpenAI, ShareGPT, Alpaca and TRL formats field by field, and CSV cell by cell."""

import csv
import json
from pathlib import Path

import pyarrow.parquet
import pytest

import rlkernel
from rlkernel_distill import Encoder, Record
from rlkernel_distill.data import conversations, files, splits
from rlkernel_distill.modules.ethics import Ethics
from tests.distill import tiny


def user(text, **fields):
    return {"role": "user", "content": text, **fields}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


def two_turns(**fields):
    return {"messages": [user("a?"), assistant("A.", **fields), user("b?"), assistant("B.")]}


def part(text, **fields):
    return {"type": "text", "text": text, **fields}


PAIR = {"prompt": "a?", "completion": "A."}
FUNCTION = {"name": "stock", "arguments": {"item": "jar"}}
CALLED = f"<tool_call>{json.dumps(FUNCTION)}</tool_call>"


def load(text, name="a.csv"):
    Path(name).write_bytes(text.encode())
    return splits.DataFile.read(Path(name), conversations.read)


def texts(loaded):
    rows = map(conversations.read, loaded.records)
    return [[message["content"] for message in row.messages] for row in rows]


@pytest.mark.parametrize(
    ("row", "read", "trained"),
    [
        (two_turns(weight=0), ["A."], ["B."]),
        (two_turns(weight=1.0), [], ["A.", "B."]),
        (two_turns(train=False), ["A."], ["B."]),
        (two_turns(loss=False), ["A."], ["B."]),
        (two_turns(masked=True), ["A."], ["B."]),
        (two_turns(content=[part("A.", train=False)]), ["A."], ["B."]),
        (two_turns(content=[part("A"), part("\n"), "Z"]), [], ["A\nZ", "B."]),
        (two_turns(content=None, refusal="No."), [], ["No.", "B."]),
        (two_turns(content=None, function_call=FUNCTION), [], [CALLED, "B."]),
        (two_turns(images=[], tool_calls="[]"), [], ["A.", "B."]),
        (PAIR | {"functions": [{"name": "stock"}]}, ["stock"], ["A."]),
        (
            {
                "conversations": [
                    {"from": "human", "value": "Jars?"},
                    {"from": "function_call", "value": json.dumps(FUNCTION)},
                    {"from": "observation", "value": {"jars": 12}},
                    {"from": "gpt", "value": "Twelve."},
                ]
            },
            ['{"jars": 12}'],
            [CALLED, "Twelve."],
        ),
        ({"instruction": "b?", "output": "B.", "history": [["a?", "A."]]}, ["a?"], ["A.", "B."]),
        (PAIR | {"input": "More.", "context": "Notes."}, ["a?\n\nNotes.\n\nMore."], ["A."]),
        (PAIR | {"system_prompt": "Be brief."}, ["Be brief."], ["A."]),
        ({"prompt": two_turns()["messages"][:3], "completion": [assistant("B.")]}, ["A."], ["B."]),
        ({"messages": [user("a?")], "output": "A."}, ["a?"], ["A."]),
        (PAIR | {"label": True, "weight": 1}, [], ["A."]),
        (PAIR | {"chosen": "A.", "rejected": "Z."}, [], ["A."]),
    ],
)
def test_a_field_that_changes_what_is_learnt_is_honoured(words, row, read, trained):
    (example,) = Encoder(words, 500).examples(conversations.read(Record("row", row)))
    assert words.decode(example.labels).split("<|end|>")[:-1] == trained
    assert all(text in words.decode(example.tokens) for text in read)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (two_turns(weight=0.5), "`weight` must be 0 or 1"),
        (two_turns(weight=0, train=True), "`weight` and `train` disagree"),
        (two_turns(train_detail=[{"begin_offset": 0}]), "`train_detail` is not supported"),
        (two_turns(content=[part("A", weight=0), part("B")]), "differs between the parts"),
        (two_turns(content=[{"type": "image_url", "image_url": {}}]), "type 'image_url'"),
        (two_turns(audio={"id": "a"}), "`audio` is not supported"),
        (two_turns(thinking="a", reasoning_content="b"), "differ; keep one"),
        (two_turns(tool_calls=[{"type": "custom"}]), "tool call of type 'custom'"),
        ({"messages": [user("a?", train=True), assistant("A.")]}, "train a user message"),
        ({"messages": [user("a?", tool_calls=[FUNCTION])]}, "`tool_calls` belongs to"),
        ({"messages": [user("a?"), assistant("A.", weight=0)]}, "leaves no message to train"),
        ({"messages": [user("a?", role="system"), user("b")], "system": "c"}, "`system` differs"),
        (PAIR | {"label": False}, "`label` is false"),
        (PAIR | {"kto_tag": "false"}, "`kto_tag` is false"),
        (PAIR | {"weight": 0}, "says not to train this row"),
        (PAIR | {"weight": 2}, "`weight` must be 0 or 1"),
        (PAIR | {"images": ["a.png"]}, "`images` is not supported"),
        (PAIR | {"completion_mask": [0, 1]}, "`completion_mask` is not supported"),
        (PAIR | {"labels": [-100, 7]}, "`labels` is not supported"),
        (PAIR | {"history": ["a?"]}, "`history` must hold"),
        (PAIR | {"tools": ["stock"]}, "`tools` must be a list of JSON schemas"),
        (PAIR | {"Completion": "Z."}, "`completion` is given twice"),
        ({"prompt": "a?", "chosen": "A.", "rejected": "Z."}, "`chosen` marks a preference row"),
        ({"input": {"messages": []}, "preferred_output": [assistant("A.")]}, "`preferred_output`"),
        ({"prompt": "a?", "completions": ["A."], "labels": [True]}, "`completions` is not"),
        (
            {"prompt": [user("a?"), assistant("It")], "completion": [user("b?"), assistant("B.")]},
            "must be the rest of it",
        ),
        ({"text": "a?", "output": "A."}, "`output` cannot go with plain `text`"),
    ],
)
def test_a_field_that_cannot_be_honoured_is_refused_by_name(row, problem):
    with pytest.raises(rlkernel.InputError, match=f"^row.*{problem}"):
        conversations.read(Record("row", row))


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "a?", "chosen": "A.", "rejected": "Z."},
        {"instruction": "a?", "chosen": "A.", "rejected": "Z."},
        {"prompt": [user("a?")], "chosen": [assistant("A.")], "rejected": [assistant("Z.")]},
        {"chosen": [user("a?"), assistant("A.")], "rejected": [user("a?"), assistant("Z.")]},
        {"conversations": [user("a?")], "chosen": assistant("A."), "rejected": assistant("Z.")},
    ],
)
def test_the_preference_module_reads_each_shape_of_pair_with_its_system_text(words, row):
    module = Ethics()
    choice = module.read(Record("row", row))
    assert (choice.prompt, choice.replies) == ("a?", ["A.", "Z."])
    choice = module.read(Record("row", row | {"system": "Be brief."}))
    chosen, _ = module.prepare(choice, Encoder(words, 99)).examples
    assert "Be brief." in words.decode(chosen.tokens)
    assert words.decode(chosen.labels) == "A.<|end|>"


def test_a_run_names_unused_fields_once(config):
    rows = [two_turns(score=n) | {"id": n, "label": "maths", "split": "train"} for n in range(3)]
    run = tiny.train(config, {"stop.updates": 1}, data=tiny.write_rows(rows), teacher=None)
    (event,) = tiny.events(run, "fields")
    assert event["message"].endswith("not used: `id`, `label`, `messages.score`")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "prompt,input,output\nTranslate,Good morning,Bonjour\nName a colour,,Red\n",
            [["Translate\n\nGood morning", "Bonjour"], ["Name a colour", "Red"]],
        ),
        ("prompt,completion\ndef f():,    return 1 \n", [["def f():", "    return 1 "]]),
        ('prompt,completion\n"a\r\nb",007\n', [["a\r\nb", "007"]]),
        ('prompt,completion\nA 5" nail?,"[1, 2]"\n', [['A 5" nail?', "[1, 2]"]]),
        ('prompt,completion\n"Hi, you\nthere",Yo\n', [["Hi, you\nthere", "Yo"]]),
        ('prompt\tcompletion\nf?\t"def f():\n\treturn 1"\n', [["f?", "def f():\n\treturn 1"]]),
        (
            'prompt,output\n"Join:\nprompt,completion,system\n",No\n',
            [["Join:\nprompt,completion,system\n", "No"]],
        ),
        (
            'prompt,output\na,"[{""from"": ""x"", ""value"": 3}]"',
            [["a", '[{"from": "x", "value": 3}]']],
        ),
        ("prompt,completion\ninput,output\n", [["input", "output"]]),
    ],
)
def test_cells_are_read_as_written(text, expected):
    loaded = load(text)
    assert (texts(loaded), loaded.warnings) == (expected, ())


def test_a_call_in_parquet_does_not_gain_the_arguments_of_other_calls():
    calls = [FUNCTION, {"name": "weather", "arguments": {"city": "Oslo"}}]
    rows = [two_turns(tool_calls=[{"function": call}]) for call in calls]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet")
    read = map(conversations.read, files.read(Path("a.parquet")))
    assert [each.messages[1]["tool_calls"][0]["function"] for each in read] == calls


def test_json_numbers_and_flags_keep_their_spelling():
    loaded = load('{"prompt": 1.10, "completion": true}', "a.jsonl")
    assert texts(loaded) == [["1.10", "true"]]


def test_a_list_of_messages_is_read_as_one_in_a_cell_but_not_in_a_json_string():
    row = {"prompt": json.dumps([user("Hi")]), "completion": json.dumps([assistant("Yo")])}
    with Path("b.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([row, row.values()])
    assert texts(load(Path("b.csv").read_text("utf-8"))) == [["Hi", "Yo"]]
    assert texts(load(json.dumps(row), "a.jsonl")) == [[*row.values()]]


@pytest.mark.parametrize(
    "title", ["Text,", "Input,Notes", "Exported,March", "Prompt", "Input;Notes", "My rows\n", "```"]
)
def test_a_title_is_refused_and_not_taken_for_the_header(title):
    with pytest.raises(rlkernel.InputError, match="with no title above it"):
        load(f"{title}\nprompt,completion\nHi,Hello\n")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('prompt,completion\na,"b\nc,d"\n', "line 2: a quote joins 2 lines"),
        ("prompt, completion\ndef f():,     return 1\n", "line 2: the header has a space"),
        (",prompt,completion\n0,a,b\n", "not used: one with no name"),
    ],
)
def test_a_doubtful_reading_is_warned_of(text, warning):
    (said,) = load(text).warnings
    assert warning in said


@pytest.mark.parametrize(
    ("name", "text", "problem"),
    [
        (
            "a.csv",
            "prompt,completion,Completion\nHi,Good,Bad\n",
            "2 columns are named `completion`",
        ),
        ("a.csv", "Text,,\ntext,id,source\nHi,1,web\n", "line 2: this row looks like the header"),
        ("a.csv", 'prompt,completion\na,"b\nc,d\ne,5"\n', "line 2: a quote joins 3 lines"),
        ("a.tsv", 'prompt\tcompletion\na\t"b\nc\t5"\n', "line 2: a quote joins 2 lines"),
        ("a.csv", 'prompt,completion\na,"b\nc,d\n', "line 2: not CSV .* in quotes"),
        ("a.csv", 'prompt,completion\n"Hi" he said,b\n', "line 2: not CSV .* in quotes"),
        ("a.csv", f'prompt,completion\n"{[user("Hi")]}",b\n', "`prompt` must be JSON"),
        ("a.jsonl", '{"prompt": "a", "output": "b", "output": "c"}', "`output` is given twice"),
        ("a.jsonl", json.dumps([PAIR]), "rename the file to a.json"),
        ("a.jsonl", json.dumps([PAIR], indent=2), "rename the file to a.json"),
        ("a.jsonl", json.dumps(PAIR, indent=2), "rename the file to a.json"),
    ],
)
def test_a_file_that_would_lose_text_is_refused_with_the_cause(name, text, problem):
    Path(name).write_bytes(text.encode())
    with pytest.raises(rlkernel.InputError, match=problem):
        list(map(conversations.read, files.read(Path(name))))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'prompt,completion\r\n"Hi,\r\nyou",Yo\r\nprompt,completion\r\n'),
        ("a.csv", ';\n"prompt";"completion";\n"Hi,\nyou";Yo;\n'),
        ("a.csv", 'prompt, completion\n"Hi,\nyou", Yo\n'),
        ("a.csv", 'prompt;completion;Notes, if any\n"Hi,\nyou";Yo;\n'),
        ("a.tsv", 'prompt\tcompletion\n"Hi,\nyou"\tYo\n'),
        ("a.json", '[{"prompt": "Hi,\\nyou", "completion": "Yo"}]'),
    ],
)
def test_rows_give_the_digest_that_stored_runs_have_pinned(name, text):
    pinned = "ffdfa13af2616022d0677ddc436513b51a9b5d8c2c600c4465da024b910a96a8"
    assert load(text, name).digest == pinned


def test_a_csv_has_the_same_digest_and_splits_with_windows_line_breaks():
    text = "prompt,completion\n" + "".join(f'"Line\n{n}",Yes\n' for n in range(40))
    found = []
    for ending in ["\n", "\r\n"]:
        loaded = load(text.replace("\n", ending))
        found.append((loaded.digest, list(loaded.groups)))
    assert found[0] == found[1]
