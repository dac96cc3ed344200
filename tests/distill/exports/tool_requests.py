"""Model-written chat templates with the families' ways with tools, and awkward requests."""

import json

from tests.distill import tiny

ASK = "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
# As SmolLM2's: no tools, any role, and a default system message.
PLAIN = (
    "{% if messages[0].role != 'system' %}<|start|>system\nHelp.<|end|>\n{% endif %}" + tiny.CHATML
)
# As Gemma 2's: two roles that alternate, and trimmed messages.
STRICT = (
    "{% for m in messages %}{% if (m.role == 'user') != (loop.index0 % 2 == 0) "
    "or m.role not in ['user', 'assistant'] %}{{ raise_exception('no') }}{% endif %}"
    "<|start|>{{ m.role }}\n{{ m.content | trim }}<|end|>\n{% endfor %}" + ASK
)
# As Qwen3's: JSON within tags, and reasoning kept only since the last question.
TAGGED = (
    "{% set opens = messages[0].role == 'system' %}{% if tools or opens %}<|start|>system\n"
    "{{ messages[0].content ~ ('\n\n' if tools else '') if opens else '' }}"
    "{% if tools %}You have:{% for t in tools %}{{ '\n' }}{{ t | tojson }}{% endfor %}"
    "{{ '\nUse them.' }}{% endif %}<|end|>\n{% endif %}"
    "{% set last = namespace(asked=0) %}{% for m in messages %}{% if m.role == 'user' %}"
    "{% set last.asked = loop.index0 %}{% endif %}{% endfor %}"
    "{% for m in messages %}{% if m.role == 'tool' %}"
    "{% if messages[loop.index0 - 1].role != 'tool' %}<|start|>user{% endif %}"
    "{{ '\n<result>\n' ~ m.content ~ '\n</result>' }}"
    "{% if loop.last or messages[loop.index0 + 1].role != 'tool' %}<|end|>\n{% endif %}"
    "{% elif not (loop.first and opens) %}<|start|>{{ m.role }}\n"
    "{% if m.reasoning_content and loop.index0 > last.asked %}"
    "{{ '<think>\n' ~ m.reasoning_content ~ '\n</think>\n\n' }}{% endif %}"
    "{% set text = m.content.split('</think>')[-1].lstrip('\n') if '</think>' in m.content "
    "else m.content %}{{ text }}"
    "{% for c in m.tool_calls or [] %}{{ '\n' if text or not loop.first else '' }}"
    """{{ '<tool_call>\n{"name": "' ~ c.function.name ~ '", "arguments": ' }}"""
    "{{ c.function.arguments | tojson }}{{ '}\n</tool_call>' }}{% endfor %}<|end|>\n"
    "{% endif %}{% endfor %}" + ASK
)
# As Llama 3.1's: indented tools, calls as bare JSON, and results in quotes.
BARE = (
    "{% if tools %}<|start|>system\n{% for t in tools %}{{ t | tojson(indent=4) }}\n{% endfor %}"
    "<|end|>\n{% endif %}{% for m in messages %}<|start|>{{ m.role }}\n"
    "{{ m.content | tojson if m.role == 'tool' else m.content }}{% for c in m.tool_calls or [] %}"
    """{{ '{"name": "' ~ c.function.name ~ '", "parameters": ' }}"""
    "{{ c.function.arguments | tojson }}{{ '}' }}{% endfor %}<|end|>\n{% endfor %}" + ASK
)
# As Mistral's: ids of nine characters, and a system message only if the user speaks last.
NUMBERED = (
    "{% if tools %}[TOOLS]{{ tools | tojson }}{% endif %}"
    "{% for m in messages if m.role != 'system' %}<|start|>{{ m.role }}\n"
    "{% if loop.last and m.role == 'user' and messages[0].role == 'system' %}"
    "{{ messages[0].content }} {% endif %}{{ m.tool_call_id }}{{ m.content }}"
    "{% for c in m.tool_calls or [] %}{% if c.id | length != 9 %}{{ raise_exception('id') }}"
    "{% endif %}[CALL]{{ c.function.name }}[ID]{{ c.id }}[ARGS]{{ c.function.arguments | tojson }}"
    "{% endfor %}<|end|>\n{% endfor %}" + ASK
)
# As DeepSeek's: no list of tools, and arguments as text.
JOINED = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}{% for c in m.tool_calls or [] %}"
    "{{ '<call>' + c.function.name + '<with>' + c.function.arguments + '</call>' }}{% endfor %}"
    "<|end|>\n{% endfor %}" + ASK
)
TEMPLATES = {
    "plain": PLAIN,
    "strict": STRICT,
    "tagged": TAGGED,
    "bare": BARE,
    "numbered": NUMBERED,
    "joined": JOINED,
}

TEXT = 'a <b> & "c", d: \\u003c \\ {{ .X }} é 日本 🙂 \u2028\t\x01\n'


def tool(name, description=None, required=None, **properties):
    parameters = {"type": "object", "properties": properties}
    function = {
        "name": name,
        "parameters": parameters | ({"required": required} if required else {}),
    }
    function |= {"description": description} if description else {}
    return {"type": "function", "function": function}


STOP = {
    "type": "object",
    "properties": {
        "town": {"type": ["string"], "description": TEXT},
        "at": {"type": ["number", "null"], "minimum": 0},
        "by": {"anyOf": [{"enum": ["bus", 2]}, {"type": "array", "items": {"type": "string"}}]},
    },
    "required": ["town"],
}
TOOLS = [
    tool(
        "plan",
        TEXT,
        ["to", "items"],
        note={"description": TEXT, "type": "string", "default": "none"},
        items={"type": "array", "items": STOP},
        to=STOP,
        Zone={"type": "string", "enum": ["<a>", "é"]},
        keys={"type": ["array", "null"], "items": {}},
        get={},
        empty={"type": "object", "properties": {}},
    ),
    tool("wait"),
]
ARGUMENTS = {
    "note": TEXT,
    "items": [{"town": "Ely", "at": 48.856613, "by": None}, {"town": "", "at": -0.05}],
    "to": {"town": "Ayr", "at": 21.0, "by": [1234567890123, True, 1234567.5]},
    "Zone": "<a>",
    "keys": None,
    "get": {"items": [], "B": {}, "a": 0, TEXT: False},
    "extra": 0.0,
}


def said(role, text):
    return {"role": role, "content": text}


def calling(text, *calls):
    """Each call is an id, a name and arguments."""
    listed = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
        for id_, name, arguments in calls
    ]
    return said("assistant", text) | {"tool_calls": listed}


def result(id_, text):
    return said("tool", text) | {"tool_call_id": id_}


def episode(arguments):
    return [
        said("user", " Plan it. "),
        calling("", ("call_1", "plan", arguments)),
        result("call_1", f" {TEXT}"),
        calling("Wait. ", ("call_2", "wait", {}), ("abcdefghi", "plan", {"to": {}, "note": "x"})),
        result("abcdefghi", '{"b":1.50,  "a": "\\u00e9"}'),
        result("call_2", ""),
        calling("Again.\n", ("call_3", "unlisted", {"b": 1, "a": 2})),
        result("call_3", "None"),
        said("assistant", "Done."),
        said("user", "Thanks."),
    ]


SYSTEM = said("system", "Be brief.\n")
QUESTION, ANSWER = said("user", "Why?"), said("assistant", "So.")
THINKING = [
    QUESTION,
    said("assistant", "<think>\nHm.\n</think>\n\nSo."),
    QUESTION,
    calling("<think>\nWell.\n</think>\n\n", ("a", "wait", {})),
    result("a", "1"),
    calling("<think>\n\n</think>\n\n", ("b", "wait", {})),
    result("b", "2"),
]


def requests(arguments=ARGUMENTS):
    """Messages and tools, at each point where the assistant is to speak."""
    turns = episode(arguments)
    for opening in ([], [SYSTEM]):
        for end in (1, 3, 6, 8, 10):
            yield [*opening, *turns[:end]], TOOLS
        yield [*opening, *turns[:3], QUESTION], TOOLS
        yield [*opening, QUESTION, ANSWER, said("system", "Now this."), QUESTION], TOOLS
        yield [*opening, QUESTION, ANSWER, said("system", "Now this."), QUESTION], None
        yield [*opening, *turns], None
    yield THINKING, TOOLS


def as_openai_sends(messages):
    """With arguments as JSON text, and no text as null."""

    def sent(call):
        function = call["function"]
        return call | {"function": function | {"arguments": json.dumps(function["arguments"])}}

    return [
        each | {"content": each["content"] or None, "tool_calls": [*map(sent, each["tool_calls"])]}
        if "tool_calls" in each
        else each
        for each in messages
    ]
