"""Tools, calls and results, as transformers, llama.cpp and Ollama write and read an export's."""

import json
import urllib.error

import pytest
import transformers

import rlkernel
import rlkernel_distill
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.data.encoding import Encoder
from rlkernel_distill.exports.go_template import GoTemplate
from tests.distill import servers, tiny
from tests.distill.exports import tool_requests as asked
from tests.distill.exports.tool_requests import calling, result, said
from tools import model_servers

pytestmark = pytest.mark.slow

AS_TEXT = ["plain", "strict", "tagged"]
"""The templates whose tools and calls are JSON or signatures within the text of messages."""
# A template that writes calls in its own way gets them as they are sent, which is as the model
# wrote them. llama.cpp then rounds a number to six digits.
AS_WRITTEN = {"items": [{"town": "Ely", "at": 48.5}], "to": {"town": asked.TEXT}, "note": "x"}
CONTEXT = 8192

# The parameters are not in alphabetical order, and the rows' arguments are in neither order.
LIGHT = {"room": {"type": "string"}, "on": {"type": "boolean"}, "level": {"type": "number"}}
HOUSE = [
    asked.tool("find", "Find one.", ["who"], who={"type": "string"}),
    asked.tool("light", **LIGHT),
]
EPISODE = [
    said("user", "Light it for Max and Eva."),
    calling("", ("a", "find", {"who": "Max"})),
    result("a", "hall"),
    calling(
        "And Eva.", ("b", "find", {"who": "Eva"}), ("c", "light", {"on": True, "room": "hall"})
    ),
    result("b", "<b> & é"),
    result("c", "ok"),
    calling("", ("d", "light", {"level": 0.5, "room": "<b> & é"})),
    result("d", "ok"),
    said("assistant", "Done."),
]
OPENINGS = [[], [asked.SYSTEM]]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Train a student, once, and return a folder with its run and `model.gguf`.

    One that ``learns`` knows the episode by heart.
    """

    def exported(name, learns=False):
        folder = tmp_path_factory.getbasetemp() / f"tools-{name}-{learns}"
        if folder.exists():
            return folder
        words = tiny.tokenizer(asked.TEMPLATES[name])
        sizes = {"hidden_size": 64, "head_dim": 16, "max_position_embeddings": CONTEXT}
        student = tiny.save_model(folder / "student", words=words, **sizes)
        rows = [{"messages": [*opening, *EPISODE], "tools": HOUSE} for opening in OPENINGS]
        trainer = {
            "use": "distill",
            "student": student,
            "student_dtype": "float32",
            "data": str(tiny.write_rows(rows, folder / "rows.jsonl")),
            "learning_rate": 0.01,
            "train": "all" if learns else "lora",
        }
        stop = {"updates": 50 if learns else 1}
        config = {"device": "cpu", "evaluate": False, "stop": stop, "trainer": trainer}
        run = rlkernel.run(config, out=folder / "run", quiet=True)
        rlkernel_distill.export(run, out=folder / "model.gguf", quantize="f16")
        return folder

    return exported


@pytest.fixture(scope="module")
def ollama():
    with model_servers.ollama() as server:
        yield server


def llama_server(folder):
    return model_servers.llama_server(folder / "model.gguf", "--ctx-size", CONTEXT)


def prompts_of_training(folder, name):
    """Each request, with the prompt that the student would be trained on."""
    requests = asked.requests(asked.ARGUMENTS if name in AS_TEXT else AS_WRITTEN)
    with rlkernel.load(folder / "run") as trainer:
        render = trainer.pair.encoder.prompt_text
        return [
            (messages, tools, render(Conversation(messages, tools))) for messages, tools in requests
        ]


@pytest.mark.parametrize("name", asked.TEMPLATES)
def test_an_adapter_and_a_folder_write_the_prompts_of_training(exported, name):
    folder = exported(name)
    rlkernel_distill.export(folder / "run", out="merged")
    prompts = prompts_of_training(folder, name)
    for saved in (folder / "run/artifacts/adapter", "merged"):
        render = transformers.AutoTokenizer.from_pretrained(saved).apply_chat_template
        for messages, tools, prompt in prompts:
            assert render(messages, tools, add_generation_prompt=True, tokenize=False) == prompt


@servers.needs("llama-server")
@pytest.mark.parametrize("name", asked.TEMPLATES)
def test_llama_cpp_writes_the_prompts_of_training(exported, name):
    folder = exported(name)
    with llama_server(folder) as server:
        for messages, tools, prompt in prompts_of_training(folder, name):
            body = {"messages": asked.as_openai_sends(messages), "tools": tools or []}
            assert server.ask("/apply-template", **body)["prompt"] == prompt


@servers.needs("ollama")
@pytest.mark.parametrize("name", AS_TEXT)
def test_ollama_writes_the_prompts_of_training(exported, ollama, name):
    folder = exported(name)
    model_servers.ollama_create(ollama, name, folder / "Modelfile", context=CONTEXT)
    for messages, tools, prompt in prompts_of_training(folder, name):
        sent = {"/api/chat": messages, "/v1/chat/completions": asked.as_openai_sends(messages)}
        for path, each in sent.items():
            body = {"model": name, "messages": each, "tools": tools, "stream": False}
            shown = ollama.ask(path, **body, _debug_render_only=True)
            assert shown["_debug_info"]["rendered_template"] == prompt


@servers.needs("ollama")
def test_ollama_refuses_tools_that_it_would_write_otherwise_and_the_export_says_so(
    exported, ollama, capsys
):
    modelfile = rlkernel_distill.export(exported("bare") / "run", out="model.gguf")
    assert "refuse requests with tools" in " ".join(capsys.readouterr().err.split())
    model_servers.ollama_create(ollama, "bare", modelfile)
    assert model_servers.ollama_chat(ollama, "bare", EPISODE[:1], 1)["done"]
    for fields, cause in [({"tools": HOUSE}, "does not support tools"), ({}, "has no prompt for")]:
        with pytest.raises(urllib.error.HTTPError) as refusal:
            model_servers.ollama_chat(ollama, "bare", EPISODE[:3], 1, **fields)
        with refusal.value as reply:
            assert cause in reply.read().decode()


def test_a_modelfile_has_no_tools_if_the_template_escapes_their_results():
    quoting = tiny.CHATML.replace(
        "m.content", "m.content | tojson if m.role == 'tool' else m.content"
    )
    for template, has_tools in [(tiny.CHATML, True), (quoting, False)]:
        source = GoTemplate(Encoder(tiny.tokenizer(template), 99).template).source()
        assert (".Tools" in source) == has_tools


@servers.needs("ollama")
@pytest.mark.parametrize("name", ["plain", "strict"])
def test_ollama_still_answers_when_it_has_dropped_the_first_messages(exported, ollama, name):
    model_servers.ollama_create(ollama, name, exported(name) / "Modelfile", context=CONTEXT)
    for first in range(1, 8):
        body = {"model": name, "messages": EPISODE[first:8], "tools": HOUSE, "stream": False}
        shown = ollama.ask("/api/chat", **body, _debug_render_only=True)
        assert "light(" in shown["_debug_info"]["rendered_template"]


def decision(message):
    """An answer's words and calls."""
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return (message["content"] or "").strip(), [
        (each["name"], json.loads(given) if isinstance(given := each["arguments"], str) else given)
        for each in functions
    ]


def play(answer):
    """Send each of the model's messages back as the server gave it, with the episode's results."""
    for opening in OPENINGS:
        messages = list(opening)
        for expected in EPISODE:
            if expected["role"] == "assistant":
                messages.append(answer(messages))
                assert decision(messages[-1]) == decision(expected)
                ids = (call["id"] for call in messages[-1].get("tool_calls", ()))
            else:
                messages.append(
                    expected | ({"tool_call_id": next(ids)} if "tool_call_id" in expected else {})
                )


def through_openai(server, model):
    def answer(messages):
        body = {"model": model, "messages": messages, "tools": HOUSE, "temperature": 0}
        return server.ask("/v1/chat/completions", **body, max_tokens=200)["choices"][0]["message"]

    return answer


@servers.needs("llama-server")
@pytest.mark.parametrize("name", ["plain", "tagged"])
def test_a_client_of_llama_cpp_gets_the_calls_of_a_whole_episode(exported, name):
    with llama_server(exported(name, learns=True)) as server:
        play(through_openai(server, name))


@servers.needs("ollama")
@pytest.mark.parametrize("name", ["plain", "tagged"])
def test_a_client_of_ollama_gets_the_calls_of_a_whole_episode(exported, ollama, name):
    modelfile = exported(name, learns=True) / "Modelfile"
    model_servers.ollama_create(ollama, name, modelfile, context=CONTEXT)
    play(through_openai(ollama, name))
    body = {"model": name, "tools": HOUSE, "stream": False}
    play(lambda messages: ollama.ask("/api/chat", **body, messages=messages)["message"])
