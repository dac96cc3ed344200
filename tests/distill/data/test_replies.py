"""Reading calls back, on small model-written templates that write them as real ones do."""

import copy

import pytest

import rlkernel
from rlkernel_distill import Encoder
from rlkernel_distill.data.conversations import Conversation

TYPES = {"item": "string", "code": "string", "count": "integer", "new": "boolean", "tags": "array"}
SCHEMA = {"type": "object", "properties": {key: {"type": kind} for key, kind in TYPES.items()}}
TOOLS = [{"type": "function", "function": {"name": "stock", "parameters": SCHEMA}}]
ARGUMENTS = {"item": "jar, {big} é", "code": "75001", "count": 3, "new": False, "tags": ["a", 1]}
STOCK = '<tool_call>{"name": "stock", "arguments": {"item": "jar"}}</tool_call>'


def call(name, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


def each_call(body):
    return "{% for c in m.tool_calls or [] %}{% set f = c.function %}" + body + "{% endfor %}"


def each_argument(body, between=""):
    separator = "{{ '" + between + "' if not loop.last }}"
    return "{% for k, v in f.arguments.items() %}" + body + separator + "{% endfor %}"


def if_calls(body):
    return "{% if m.tool_calls %}" + body + "{% endif %}"


def gemma(opening, quote, closing):
    value = f"{{{{ '{quote}' ~ v ~ '{quote}' if v is string else v | tojson }}}}"
    arguments = each_argument("{{ k }}:" + value, ",")
    return each_call(opening + "call:{{ f.name }}{{ '{' }}" + arguments + "}" + closing)


JSON = "{{ f.arguments | tojson }}"
BARE = "{{ v if v is string else v | tojson }}"
PYTHON = "{{ f.name }}(" + each_argument("{{ k }}={{ v | tojson }}", ", ") + ")"
LISTED = "{{ m.tool_calls | map(attribute='function') | list | tojson }}"
FORMS = {
    "ours": ("", []),
    "Hermes": (each_call("<tool_call>\n{{ f | tojson }}\n</tool_call>\n"), ["<tool_call>"]),
    "Qwen XML": (
        each_call(
            "<tool_call>\n<function={{ f.name }}>\n"
            + each_argument("<parameter={{ k }}>\n{{ v }}\n</parameter>\n")
            + "</function>\n</tool_call>"
        ),
        ["<tool_call>", "</tool_call>"],
    ),
    "GLM": (
        each_call(
            "<tool_call>{{ f.name }}"
            + each_argument("<arg_key>{{ k }}</arg_key><arg_value>" + BARE + "</arg_value>")
            + "</tool_call>"
        ),
        ["<arg_key>", "</arg_key>"],
    ),
    "MiniCPM": (
        each_call(
            '<function name="{{ f.name }}">'
            + each_argument('<param name="{{ k }}">{{ v }}</param>')
            + "</function>"
        ),
        [],
    ),
    "Llama 3": (each_call('{"name": "{{ f.name }}", "parameters": ' + JSON + "}"), []),
    "Mistral": (if_calls("[TOOL_CALLS]" + LISTED), ["[TOOL_CALLS]"]),
    "Mistral 3": (each_call("[TOOL_CALLS]{{ f.name }}[ARGS]" + JSON), ["[TOOL_CALLS]", "[ARGS]"]),
    "Granite 3": (if_calls("<|tool_call|>" + LISTED), ["<|tool_call|>"]),
    "DeepSeek": (
        each_call(
            "<|tool▁call▁begin|>function<|tool▁sep|>{{ f.name }}\n```json\n".replace("|", "\uff5c")
            + JSON
            + "\n```<\uff5ctool▁call▁end\uff5c>"
        ),
        [],
    ),
    "Gemma 4": (gemma("<|tool_call>", '<|"|>', "<tool_call|>"), ["<|tool_call>", '<|"|>']),
    "FunctionGemma": (gemma("<start_function_call>", "<escape>", "<end_function_call>"), []),
    "LFM2": (
        if_calls(
            "<|tool_call_start|>["
            + each_call(PYTHON + "{{ ', ' if not loop.last }}")
            + "]<|tool_call_end|>"
        ),
        ["<|tool_call_start|>", "<|tool_call_end|>"],
    ),
    "OLMo 3": (if_calls("<function_calls>" + each_call(PYTHON + "\n") + "</function_calls>"), []),
}


@pytest.fixture
def encoder(words):
    def make(calls="", special=()):
        own = copy.deepcopy(words)
        own.add_tokens(list(special), special_tokens=True)
        own.chat_template = own.chat_template.replace("{{ m.content }}", "{{ m.content }}" + calls)
        return Encoder(own, 999)

    return make


def trained_tokens(encoder, message):
    row = Conversation([{"role": "user", "content": "Jars?"}, message], TOOLS)
    return encoder.examples(row)[0].labels


def read(encoder, text):
    return encoder.message(encoder.tokenizer(text).input_ids, TOOLS)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "message",
    [
        {"content": "", "tool_calls": [call("stock", **ARGUMENTS)]},
        {"content": "Wait.", "tool_calls": [call("stock", item="jar"), call("close")]},
        {"content": '{"name": "jar", "count": 12}'},
    ],
    ids=["one", "two", "none"],
)
def test_a_message_is_read_back_as_it_was_trained(encoder, form, message):
    encoder, message = encoder(*FORMS[form]), {"role": "assistant"} | message
    assert encoder.message(trained_tokens(encoder, message), TOOLS) == message


@pytest.mark.parametrize("form", FORMS)
def test_a_call_that_is_cut_off_is_invalid_and_stays_in_the_content(encoder, form):
    encoder = encoder(*FORMS[form])
    whole = {"role": "assistant", "content": "", "tool_calls": [call("stock", **ARGUMENTS)]}
    text = encoder.tokenizer.decode(trained_tokens(encoder, whole))
    message = read(encoder, text.partition("75001")[0])
    assert "tool_calls" not in message
    assert "jar" in message["content"]
    assert [each.strip() for each in message["invalid_tool_calls"]] == [message["content"]]


@pytest.mark.parametrize(
    "body",
    [
        "stock(jar)",
        "[]",
        '{"name": "stock"}',
        '{"name": 1, "arguments": {}}',
        '{"name": "stock", "arguments": {"count": NaN}}',
        pytest.param("[" * 5000, id="deep"),
    ],
)
def test_a_malformed_call_does_not_hide_the_next(encoder, body):
    malformed = f"<tool_call>{body}</tool_call>"
    assert read(encoder(), f"{malformed}{STOCK}<|end|>") == {
        "role": "assistant",
        "content": malformed,
        "tool_calls": [call("stock", item="jar")],
        "invalid_tool_calls": [malformed],
    }


def test_an_argument_may_hold_the_mark_that_ends_a_call(encoder):
    message = read(encoder(), STOCK.replace("jar", "</tool_call>"))
    assert message["tool_calls"] == [call("stock", item="</tool_call>")]


@pytest.mark.parametrize("text", [f"<think>{STOCK}", f"<think>{STOCK}</think>No."])
def test_a_call_within_reasoning_is_not_made(encoder, text):
    assert read(encoder(), text) == {"role": "assistant", "content": text}


def test_a_call_in_another_form_than_the_students_is_only_text(encoder):
    assert read(encoder(*FORMS["Mistral"]), STOCK) == {"role": "assistant", "content": STOCK}


def test_a_template_whose_calls_cannot_be_read_is_refused(encoder):
    with pytest.raises(rlkernel.InputError, match=r"cannot be read back: 'run probe_tool with"):
        encoder(each_call("run {{ f.name }} with " + JSON)).require_readable_calls(TOOLS)
