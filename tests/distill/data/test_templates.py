"""Chat templates' quirks, on small model-written templates that have them."""

import copy
import datetime
import json
import re
from pathlib import Path

import hypothesis
import pytest
import transformers
from hypothesis import strategies as st

import rlkernel
import rlkernel_distill
from rlkernel_distill import Encoder, Record
from rlkernel_distill.data import conversations
from rlkernel_distill.data.probes import Probes
from tests.distill import spies, tiny
from tests.distill.exports import tool_requests

LOOP = "{% for m in messages %}"
ASK = "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"


def chatml(content="{{ m.content }}", loop=LOOP, ask=ASK):
    return f"{loop}<|start|>{{{{ m.role }}}}\n{content}<|end|>\n{{% endfor %}}{ask}"


def calls(body, which="m.tool_calls or []"):
    return f"{{% for c in {which} %}}{{{{ {body} }}}}{{% endfor %}}"


def refusing(condition):
    return f"{{% if {condition} %}}{{{{ raise_exception('not allowed') }}}}{{% endif %}}"


PRINTS_THE_DATE = "Today {{ strftime_now('%-d %b %Y') }}\n" + chatml()
MOVES_THE_SYSTEM_TEXT = chatml(
    "{% if loop.last and m.role == 'user' and messages[0].role == 'system' %}"
    "{{ messages[0].content }} {% endif %}{{ m.content }}",
    "{% for m in messages if m.role != 'system' %}",
)
JOINS_ARGUMENTS = chatml("{{ m.content }}" + calls("c.function.name + ' ' + c.function.arguments"))
ALTERNATES = chatml(refusing("m.role != loop.cycle('user', 'assistant')") + "{{ m.content }}")
SKIPS_OTHER_ROLES = chatml(loop="{% for m in messages if m.role in ['user', 'assistant'] %}")
THINKS = chatml(
    "{% if loop.last and m.role == 'assistant' %}"
    "<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}{{ m.content }}",
    ask="{% if add_generation_prompt %}<|start|>assistant\n"
    "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}{% endif %}",
)
OPENS_THINKING = chatml(
    "{{ m.content.split('</think>')[-1] }}", ask=ASK.replace("assistant\n", "assistant\n<think>\n")
)


def user(text):
    return {"role": "user", "content": text}


def assistant(text, **fields):
    return {"role": "assistant", "content": text, **fields}


SYSTEM = {"role": "system", "content": "Be brief."}
FRUIT = [SYSTEM, user("Name a fruit."), assistant("A plum.")]
DIALOGUE = [*FRUIT, user("Another."), assistant("A fig.")]
CALL = {"id": "call_1", "function": {"name": "stock", "arguments": '{"item": "jar"}'}}
TOOLS = [{"name": "stock", "description": "Count goods"}]
RESULT = {"role": "tool", "tool_call_id": "call_1", "content": "12"}
TOOL_USE = [SYSTEM, user("Jars?"), assistant(None, tool_calls=[CALL]), RESULT, assistant("Twelve.")]
JSON_ATOMS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
SPELT_CALL = '<tool_call>{"name": "stock", "arguments": {"item": "jar"}}</tool_call>'


@pytest.fixture
def encoder(words):
    def make(template, **options):
        own = copy.deepcopy(words)
        own.chat_template = template
        return Encoder(own, 999, options)

    return make


def encode(encoder, messages, **fields):
    """The text of each sequence, with the supervised runs of tokens in brackets."""
    conversation = conversations.read(Record("row", {"messages": messages, **fields}))
    texts = []
    for example in encoder.examples(conversation):
        pieces = [encoder.tokenizer.decode([token]) for token in example.tokens]
        shown = (f"«{each}»" if i in example.supervised else each for i, each in enumerate(pieces))
        texts.append("".join(shown).replace("»«", ""))
    return texts


def supervised(texts):
    return [part.partition("»")[0] for text in texts for part in text.split("«")[1:]]


@pytest.mark.parametrize(
    "template",
    [
        chatml(),
        PRINTS_THE_DATE,
        MOVES_THE_SYSTEM_TEXT,
        JOINS_ARGUMENTS,
        ALTERNATES,
        SKIPS_OTHER_ROLES,
        pytest.param(chatml(ask=""), id="no generation prompt"),
        pytest.param(
            chatml(ask=ASK.replace("{% endif", "{% else %}<|start|>{% endif")), id="surplus"
        ),
        pytest.param(chatml(ask=ASK.replace("assistant", "bot")), id="another header"),
        pytest.param(
            chatml("{{ m.content }}{{ ' /go' if loop.last and m.role == 'user' }}"), id="last"
        ),
        pytest.param({"default": chatml(), "tool_use": ALTERNATES}, id="several"),
    ],
    ids=lambda template: str(len(template)),
)
def test_each_answer_and_its_end_alone_is_supervised_after_the_prompt_of_inference(
    encoder, template
):
    encoder = encoder(template)
    texts = encode(encoder, DIALOGUE)
    assert supervised(texts) == ["A plum.<|end|>", "A fig.<|end|>"]
    assert all(message["content"] in texts[-1] for message in DIALOGUE)
    last = encoder.examples(conversations.Conversation(DIALOGUE))[-1]
    prompt = encoder.prompt(conversations.Conversation(DIALOGUE[:-1]), room=0)
    assert last.tokens[: len(prompt)] == prompt
    assert encoder.tokenizer.decode(last.tokens[len(prompt) :]) == "A fig.<|end|>"


def test_a_system_text_that_moves_is_read_where_inference_puts_it(encoder):
    assert encode(encoder(MOVES_THE_SYSTEM_TEXT), FRUIT) == [
        "<|start|>user\nBe brief. Name a fruit.<|end|>\n<|start|>assistant\n«A plum.<|end|>»"
    ]


def test_no_token_spans_the_prompt_and_the_answer(encoder):
    encoder = encoder(chatml().replace("}}\n", "}}: ").replace("assistant\n", "assistant: "))
    example = encoder.exchange("Which?", "the one")
    assert example.tokens[: example.supervised[0]] == encoder.prompt("Which?", room=0)
    assert encoder.tokenizer.decode(example.labels) == "the one<|end|>"


def test_a_dropped_message_is_noticed_though_its_text_occurs_elsewhere(encoder):
    (text,) = encode(encoder(SKIPS_OTHER_ROLES), [SYSTEM | {"content": "user"}, *FRUIT[1:]])
    assert "user\n\nName a fruit." in text


@pytest.mark.parametrize("template", [ALTERNATES, SKIPS_OTHER_ROLES, MOVES_THE_SYSTEM_TEXT])
def test_tools_are_spelt_out_for_templates_with_no_roles_for_them(encoder, template):
    encoder = encoder(template)
    texts = encode(encoder, TOOL_USE, tools=TOOLS)
    assert supervised(texts) == [f"{SPELT_CALL}<|end|>", "Twelve.<|end|>"]
    assert all(part in texts[-1] for part in ["Be brief.", "Count goods", "Jars?", "12"])
    assert any("<tool_call>" in warning for warning in encoder.warnings.take())


@pytest.mark.parametrize(
    "template",
    [JOINS_ARGUMENTS, JOINS_ARGUMENTS.replace(" + ", " ~ ")],
    ids=["fails on a mapping", "prints it as Python"],
)
def test_arguments_are_json_for_a_template_that_takes_them_as_text(encoder, template):
    assert supervised(encode(encoder(template), TOOL_USE))[0] == 'stock {"item": "jar"}<|end|>'


def test_calls_and_results_get_matching_ids_of_the_length_that_a_template_wants(encoder):
    check = "{% for c in m.tool_calls or [] %}" + refusing("c.id | length != 9") + "{% endfor %}"
    body = check + calls("c.id ~ c.function | tojson") + "{{ m.tool_call_id }}{{ m.content }}"
    (text,) = encode(encoder(chatml(body)), TOOL_USE)
    assert "«call00001{" in text
    assert "tool\ncall0000112" in text


def test_a_bare_function_is_given_to_the_template_as_a_tool(encoder):
    template = "{% for t in tools or [] %}{{ t.function.name }};{% endfor %}" + chatml()
    assert encode(encoder(template), FRUIT, functions=TOOLS)[0].startswith("stock;<|start|>")


def tool(required=(), **properties):
    parameters = {"type": "object", "properties": properties, "required": [*required]}
    return {"name": "stock", "description": "Count goods.", "parameters": parameters}


def calling(arguments):
    return assistant(None, tool_calls=[{"name": "stock", "arguments": arguments}])


def test_tools_are_listed_as_signatures_with_what_is_required_first(encoder):
    shelf = {"type": "object", "properties": {"row": {"type": ["integer", "null"]}}}
    stock = tool(
        ["item"],
        unit={"type": "string", "enum": ["kg", "box"]},
        item={"type": "string", "description": "Its name."},
        shelves={"type": "array", "items": shelf},
        limit={"anyOf": [{"type": "number"}, {}]},
    )
    (text,) = encode(encoder(chatml()), FRUIT, tools=[stock, {"name": "wait"}])
    assert text.startswith(
        "<|start|>system\nBe brief.\n<tools>\n"
        "stock(item: string (Its name.), limit?: number | any, "
        'shelves?: [{row?: integer | null}], unit?: "kg" | "box"): Count goods.\nwait()\n</tools>'
    )


def test_a_template_that_writes_json_within_messages_keeps_its_own_words(encoder):
    encoder = encoder(tool_requests.TAGGED)
    stock = tool(["item"], item={"type": "string"})
    tools = [{"type": "function", "function": stock}]
    row = conversations.read(Record("row", {"messages": TOOL_USE[:-1], "tools": tools}))
    asking = {"add_generation_prompt": True, "tokenize": False}
    own = encoder.tokenizer.apply_chat_template(row.messages, tools, **asking)
    assert encoder.prompt_text(row) == own
    assert not encoder.warnings.take()


def test_a_call_is_trained_in_the_order_of_its_schema_and_read_in_one_that_ollama_knows(encoder):
    box = {"properties": {"width": {}, "depth": {}}}
    stock = tool(["item"], shelf={}, box={"$ref": "#/$defs/Box"}, item={})
    stock["parameters"]["$defs"] = {"Box": box}
    call = calling({"box": {"depth": 0.123456789, "width": 2.0}, "item": "é", "shelf": 1})
    first, second = encode(encoder(chatml()), [user("?"), call, RESULT, FRUIT[2]], tools=[stock])
    assert '"shelf": 1, "box": {"width": 2, "depth": 0.123456789}}}' in supervised([first])[0]
    assert '"box": {"depth": 0.123456789, "width": 2}, "shelf": 1}}' in second


@hypothesis.given(st.recursive(JSON_ATOMS, lambda v: st.lists(v) | st.dictionaries(st.text(), v)))
@hypothesis.settings(suppress_health_check=[hypothesis.HealthCheck.function_scoped_fixture])
def test_any_argument_is_written_as_json_of_the_same_value(encoder, value):
    row = Record("row", {"messages": [user("?"), calling({"a": [value]})]})
    text = Probes(encoder(chatml()).template).repaired(conversations.read(row))
    written = text.partition("<tool_call>")[2].rpartition("</tool_call>")[0]
    assert json.loads(written)["arguments"] == {"a": [value]}


def test_each_keyword_that_the_student_is_not_shown_is_named(encoder):
    number = {"type": "number", "title": "N", "minimum": 0}
    stock = tool(a={"type": "array", "items": number}, b={"$ref": "#/$defs/B"}) | {"return": {}}
    for template, lost in [(chatml(), "$ref minimum return"), (tool_requests.BARE, "return")]:
        own = encoder(template)
        encode(own, FRUIT, tools=[stock])
        assert re.findall(r"a tool's `(\S+)`", str(own.warnings.take())) == lost.split()


@pytest.mark.parametrize(
    ("stock", "problem"),
    [
        ({"type": "web_search"}, "a tool with no `name`"),
        ({"name": "stock", "input_schema": {}}, "Give its `parameters` as a JSON schema"),
        ({"name": "stock", "parameters": {"item": {"type": "str"}}}, "under `properties`"),
        (tool(item="string"), "a schema for each"),
    ],
)
def test_a_tool_whose_parameters_would_be_lost_is_refused(encoder, stock, problem):
    with pytest.raises(rlkernel.InputError, match=problem):
        encode(encoder(chatml()), FRUIT, tools=[stock])


@pytest.mark.parametrize(
    ("template", "messages", "problem"),
    [
        (chatml(loop="{% for m in messages[-2:] %}"), DIALOGUE[1:], "the text of a user message"),
        (chatml("{{ m.content[:9] }}"), FRUIT[1:], "alters the text of a user message"),
        (chatml("{{ m.content | replace('plum', '') }}"), FRUIT, "text of an assistant message"),
        (
            chatml("{{ m.content }}" + calls("c.function | tojson", "(m.tool_calls or [])[:1]")),
            [user("Jars?"), assistant(None, tool_calls=[CALL, CALL])],
            "a tool call among several",
        ),
        (
            chatml("{{ m.tool_calls | tojson if m.tool_calls else m.content }}"),
            [user("Jars?"), assistant("Wait.", tool_calls=[CALL])],
            "message that also calls a tool",
        ),
        (chatml(calls("c.function.name") + "{{ m.content }}"), TOOL_USE, "an argument"),
        (
            chatml("{{ messages[0].content if m.role == 'assistant' }}{{ m.content }}"),
            FRUIT,
            "another message within the assistant's turn",
        ),
        (ALTERNATES, [user("a"), user("b"), assistant("c")], "refuses it: not allowed"),
        (chatml("{{ m.content + 1 }}"), FRUIT, "refuses it: can only concatenate"),
        ("{% for m in messages %}", FRUIT, "is not valid Jinja"),
    ],
    ids=lambda value: value if isinstance(value, str) and "{" not in value else "",
)
def test_what_cannot_be_repaired_is_refused_by_name(encoder, template, messages, problem):
    with pytest.raises(rlkernel.InputError, match=problem):
        encode(encoder(template), messages)


@pytest.mark.parametrize(
    "answer",
    [
        assistant("A plum.", reasoning_content="Hm."),
        assistant("A plum.", thinking="Hm."),
        assistant("<think>\nHm.\n</think>\n\nA plum."),
    ],
)
@pytest.mark.parametrize(
    "template", [THINKS, OPENS_THINKING, chatml()], ids=["own", "open", "none"]
)
def test_reasoning_is_supervised_wherever_the_row_has_it(encoder, template, answer):
    (text,) = encode(encoder(template), [user("Fruit?"), answer])
    opening = "<think>\n«" if template == OPENS_THINKING else "«<think>\n"
    assert text.endswith(f"assistant\n{opening}Hm.\n</think>\n\nA plum.<|end|>»")


def test_earlier_reasoning_is_left_out_of_later_prompts_as_at_inference(encoder):
    turns = [
        user("a?"),
        assistant("A.", thinking="First."),
        user("b?"),
        assistant("B.", thinking="Next."),
    ]
    first, second = encode(encoder(THINKS), turns)
    assert "First." in supervised([first])[0]
    assert "First." not in second


def test_thinking_that_the_prompt_opens_is_closed_before_a_plain_answer(encoder):
    encoder = encoder(OPENS_THINKING)
    assert encode(encoder, FRUIT)[0].endswith("<think>\n«\n</think>\n\nA plum.<|end|>»")
    assert "empty <think> block" in encoder.warnings.take()[0]


def test_thinking_is_turned_off_by_the_run_or_by_the_row(encoder):
    off = {"enable_thinking": False}
    by_run = encode(encoder(THINKS, **off), FRUIT)
    assert by_run == encode(encoder(THINKS), FRUIT, chat_template_kwargs=off)
    assert by_run[0].endswith("</think>\n\n«A plum.<|end|>»")
    with pytest.raises(rlkernel.InputError, match="thinking turned off, and the row has reasoning"):
        encode(encoder(THINKS, **off), [user("Fruit?"), assistant("A plum.", thinking="Hm.")])


def test_an_option_that_the_template_does_not_read_is_refused(encoder):
    with pytest.raises(rlkernel.InputError, match="did you mean 'enable_thinking'"):
        encoder(THINKS, enable_thinkng=False)
    with pytest.raises(rlkernel.InputError, match="no option `documents`, which the row sets"):
        encode(encoder(THINKS), FRUIT, documents=[{"text": "Plums are fruit."}])


def test_an_option_is_data_whatever_it_holds(encoder):
    persona = "It's \"%}{{ 1 + 1 }}\\ é\n"
    encoder = encoder("{{ persona }}" + chatml(), persona=persona)
    assert encoder.tokenizer.decode(encoder.prompt("Hi", room=0)).startswith(persona + "<|start|>")


@pytest.mark.parametrize(
    ("template", "message", "warning"),
    [
        (chatml("{{ m.content | trim }}"), user("    indented"), "trims the white space"),
        (chatml(), user("Hi") | {"name": "Caller"}, "does not write a message's `name`"),
        (chatml(), user("Say <|end|>"), "holds <|end|>, which the model reads as a control token"),
    ],
    ids=["trim", "name", "token"],
)
def test_a_lesser_change_is_warned_of_once(encoder, template, message, warning):
    encoder = encoder(template)
    for _ in range(2):
        encode(encoder, [message, assistant("Yes.")])
    (said,) = encoder.warnings.take()
    assert warning in said


@pytest.mark.slow
def test_a_run_prints_the_day_that_it_began_even_when_resumed_on_another(config, words):
    student = tiny.save_model("dated", words=tiny.tokenizer(PRINTS_THE_DATE))
    notes = {"losses.notes": spies.use("Notes"), "stop.updates": 1}
    run = tiny.train(config, notes, student=student)
    Path("notes.jsonl").rename("first.jsonl")
    began = datetime.datetime.fromisoformat(run.record()["created"])
    assert f"Today {began.day} {began:%b %Y}" in words.decode(
        json.loads(Path("first.jsonl").read_text("utf-8").splitlines()[0])["examples"][0]
    )
    record = run.record() | {"created": "2020-02-03T10:00:00+00:00"}
    Path("run/run.json").write_text(json.dumps(record), "utf-8")
    rlkernel.resume("run", ["stop.updates=2"], trust=True, quiet=True)
    assert words.decode(spies.notes()[0]["examples"][0]).startswith("Today 3 Feb 2020\n")


def test_template_options_hold_in_training_in_chat_and_in_the_saved_models(config, words):
    student = tiny.save_model("thinker", words=tiny.tokenizer(THINKS))
    changes = {
        "losses.notes": spies.use("Notes"),
        "trainer.template_options.enable_thinking": False,
    }
    run = tiny.train(config, changes | {"stop.updates": 1}, student=student)
    closed = "assistant\n<think>\n\n</think>\n\n"
    assert f"{closed}It is" in words.decode(spies.notes()[0]["examples"][0])
    assert not tiny.events(run, "chat_template")
    with rlkernel.load(run.path, trust=True) as trainer:
        assert words.decode(trainer.pair.student_only().encoder.prompt("Hi", room=0)).endswith(
            closed
        )
    rlkernel_distill.export(run.path, out="merged", trust=True)
    for folder in ["run/artifacts/adapter", "merged"]:
        render = transformers.AutoTokenizer.from_pretrained(folder).apply_chat_template
        asking = {"add_generation_prompt": True, "tokenize": False}
        assert render([user("Hi")], **asking).endswith(closed)
        assert render([user("Hi")], enable_thinking=True, **asking).endswith("assistant\n")


def served_prompt(folder):
    render = transformers.AutoTokenizer.from_pretrained(folder).apply_chat_template
    return render([user("Hi")], add_generation_prompt=True, tokenize=False)


def train_thinker(config, settings, **options):
    student = tiny.save_model("thinker", words=tiny.tokenizer(THINKS))
    rows = [
        row | {"chat_template_kwargs": {"enable_thinking": each}}
        for row, each in zip(tiny.ROWS, settings, strict=True)
    ]
    quick = {"stop.updates": 1, "evaluate": False}
    return tiny.train(config, quick, student=student, data=tiny.write_rows(rows), **options)


@pytest.mark.slow
@pytest.mark.parametrize("configured", [{}, {"enable_thinking": True}])
def test_an_option_that_all_rows_set_is_served_though_the_rows_are_gone(config, configured):
    run = train_thinker(config, [False] * 24, template_options=configured)
    rlkernel.resume(run.path, ["stop.updates=2"], quiet=True)
    Path("rows.jsonl").unlink()
    rlkernel_distill.export(run.path, out="merged")
    for folder in ["run/artifacts/adapter", "merged"]:
        assert served_prompt(folder).endswith("</think>\n\n")
    assert not tiny.events(run, "row_options")


@pytest.mark.slow
def test_an_override_at_export_wins_over_the_rows_option(config):
    run = train_thinker(config, [False] * 24)
    thinking = ["trainer.template_options.enable_thinking=true"]
    rlkernel_distill.export(run.path, thinking, out="merged")
    assert served_prompt("merged").endswith("assistant\n")


@pytest.mark.parametrize("other", [True, None])
def test_an_option_in_which_rows_differ_is_not_served_and_the_run_says_so(config, other):
    run = train_thinker(config, [False] * 23 + [other])
    assert served_prompt("run/artifacts/adapter").endswith("assistant\n")
    assert "differ in enable_thinking" in tiny.events(run, "row_options")[0]["message"]


def test_a_run_names_each_repair_once_with_the_first_row_that_needed_it(config):
    student = tiny.save_model("strict", words=tiny.tokenizer(ALTERNATES))
    rows = [
        row | {"split": "train", "system": "Be brief." * bool(i)}
        for i, row in enumerate(tiny.ROWS[:4])
    ]
    options = {"data": tiny.write_rows(rows), "validation_share": 0, "test_share": 0}
    run = tiny.train(config, {"stop.updates": 1}, student=student, **options)
    (event,) = tiny.events(run, "chat_template")
    assert "rows.jsonl, line 2" in event["message"]
    assert "system message" in event["message"]
