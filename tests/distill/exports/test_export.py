"""Exports, as the programs that they are meant for read them."""

import datetime
import json
from pathlib import Path

import gguf
import peft
import pytest
import tokenizers
import torch
import transformers
from tokenizers import pre_tokenizers

import rlkernel
import rlkernel_distill
from rlkernel_distill.exports import folder as folders
from rlkernel_distill.exports import gguf_model
from tests.distill import servers, tiny
from tests.support import invoke
from tools import model_servers

pytestmark = pytest.mark.slow

WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}%s|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEXT = "It's 12345 o'clock,  isn't it?\n\n(Größe: 日本語 🙂) 10, 11 and 2024."
SYSTEM, QUESTION = {"role": "system", "content": "Be brief."}, {"role": "user", "content": TEXT}
EXCHANGE = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yes."}]
PADDED = {"role": "user", "content": " \n Größe?\t\n"}
CHATS = [[QUESTION], [SYSTEM, QUESTION], [SYSTEM, *EXCHANGE, *EXCHANGE, QUESTION], [PADDED]]
# Its default system message has what could end a string in Go or in a Modelfile.
AWKWARD = (
    "{% if messages[0].role != 'system' and not silent %}<|start|>system\n"
    'Say """so""" {{ "{" }}{ .Go }} \\ \u200b\t<|end|>\n{% endif %}'
) + tiny.CHATML
WITH_BOS = "{{ bos_token }}" + tiny.CHATML
# As Qwen3's: thinking is on unless it is turned off.
THINKS = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{% if m.reasoning_content %}<think>\n"
    "{{ m.reasoning_content }}\n</think>\n\n{% endif %}{{ m.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n"
    "{% if enable_thinking is defined and enable_thinking is false %}<think>\n\n</think>\n\n"
    "{% endif %}{% endif %}"
)
# As Llama 3.1's, it has a date of its own and trims messages. It thinks only if it is asked to.
DATED = (
    "{{ bos_token }}{% if date_string is not defined %}{% set date_string = '1 May 2020' %}"
    "{% endif %}{{ date_string }}, {{ strftime_now('%d %b %Y') }}"
    "{% if enable_thinking is defined and enable_thinking %} Think.{% endif %}"
) + tiny.CHATML.replace("m.content", "m.content | trim")
NO_SYSTEM = "{{ raise_exception('no') if messages[0].role == 'system' else '' }}" + tiny.CHATML
BEGAN = datetime.datetime(2021, 2, 3, 12, tzinfo=datetime.UTC)
OPTIONS = {"qwen3": {"silent": True}, "thinking-off": {"enable_thinking": False}}
ROPE = {"rope_theta": 700.0, "factor": 4.0}
LONG = ROPE | {"original_max_position_embeddings": 128}
LLAMA_3 = LONG | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}


def make_tokenizer(family, template):
    """A small one, built as those of a family of models are."""
    whole = tokenizers.Tokenizer(tokenizers.models.BPE())
    special, alphabet = ["<|end|>", "<|start|>", "<s>"], pre_tokenizers.ByteLevel.alphabet()
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex="3" not in family)
    first = {
        "gpt2": [],
        "smollm": [pre_tokenizers.Digits(individual_digits=True)],
        "qwen3": [pre_tokenizers.Split(tokenizers.Regex(WORDS % ""), "isolated")],
        "llama3": [pre_tokenizers.Split(tokenizers.Regex(WORDS % "{1,3}"), "isolated")],
    }
    if family == "llama2":
        whole.pre_tokenizer, alphabet = pre_tokenizers.Metaspace(prepend_scheme="first"), []
    else:
        whole.pre_tokenizer = pre_tokenizers.Sequence([*first[family], as_bytes])
        whole.decoder = tokenizers.decoders.ByteLevel()
    lines = (tiny.SAMPLES / "chat.jsonl").read_text("utf-8").splitlines() + [TEXT[:33]] * 99
    size = tiny.VOCABULARY - 10 - 256 * (family == "llama2")
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=size, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    whole.train_from_iterator(lines, trainer)
    names = {"eos_token": "<|end|>", "bos_token": "<s>", "chat_template": template}
    if family == "llama2":
        model = json.loads(whole.to_str())["model"]
        vocabulary = [*model["vocab"], *(f"<0x{byte:02X}>" for byte in range(256))]
        return transformers.LlamaTokenizer(
            {token: number for number, token in enumerate(vocabulary)},
            list(map(tuple, model["merges"])),
            unk_token="<|start|>",
            add_bos_token=True,
            **names,
        )
    if family == "llama3":
        whole.post_processor = tokenizers.processors.TemplateProcessing(
            "<s> $A", special_tokens=[("<s>", 2)]
        )
    return transformers.PreTrainedTokenizerFast(tokenizer_object=whole, **names)


STUDENTS = {
    "smollm": ("smollm", AWKWARD, "llama", {"tie_word_embeddings": True}),
    "llama2": ("llama2", WITH_BOS, "llama", {"rope_parameters": ROPE | {"rope_type": "linear"}}),
    "llama3": ("llama3", WITH_BOS, "llama", {"rope_parameters": LLAMA_3}),
    "qwen2": ("qwen3", tiny.CHATML, "qwen2", {"rope_parameters": LONG | {"rope_type": "yarn"}}),
    "qwen3": ("qwen3", AWKWARD, "qwen3", {"head_dim": 32}),
    "thinking-off": ("qwen3", THINKS, "qwen3", {}),
    "dated": ("llama3", DATED, "llama", {}),
    "no-system": ("gpt2", NO_SYSTEM, "llama", {}),
    "opens-with-text": ("llama2", "Chat: " + tiny.CHATML, "llama", {}),
    "no-template": ("gpt2", None, "llama", {"attention_bias": True}),
}


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Train a student, once, and return a folder with its run, `merged` and `model.gguf`."""

    def exported(name):
        folder = tmp_path_factory.getbasetemp() / f"exported-{name}"
        if folder.exists():
            return folder
        family, template, kind, settings = STUDENTS[name]
        settings = {"hidden_size": 64, "intermediate_size": 80, "head_dim": 16} | settings
        settings.setdefault("rope_parameters", {"rope_type": "default", "rope_theta": 700.0})
        words = make_tokenizer(family, template)
        trainer = {
            "use": "distill",
            "student": tiny.save_model(folder / "student", kind, words=words, **settings),
            "student_dtype": "float32",
            "data": str(tiny.write_rows(tiny.ROWS, folder / "rows.jsonl")),
            "validation_share": 0,
            "learning_rate": 0.02,
            "template_options": OPTIONS.get(name, {}),
        }
        config = {"device": "cpu", "evaluate": False, "stop": {"updates": 20}, "trainer": trainer}
        run = rlkernel.run(config, out=folder / "run", quiet=True)
        record = run.record() | {"created": BEGAN.isoformat()}
        (folder / "run/run.json").write_text(json.dumps(record), "utf-8")
        rlkernel_distill.export(run, out=folder / "merged")
        rlkernel_distill.export(run, out=folder / "model.gguf", quantize="f16")
        return folder

    return exported


def by_transformers(folder, messages, count=8):
    """The prompt's text and tokens, the greedy reply, and the first token's log-probabilities."""
    words, model = transformers.AutoTokenizer.from_pretrained(folder), tiny.load_model(folder)
    text = words.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    prompt = words(text, add_special_tokens=False, return_tensors="pt").input_ids
    reply = model.generate(prompt, max_new_tokens=count)[0, prompt.shape[1] :]
    with torch.no_grad():
        log_probs = model(prompt).logits[0, -1].log_softmax(0)
    return text, prompt[0].tolist(), words.decode(reply, skip_special_tokens=True), log_probs


def error_in_llama_cpp(server, prompt, log_probs):
    found = server.ask("/completion", prompt=prompt, n_predict=1, n_probs=20, temperature=0)
    top = found["completion_probabilities"][0]["top_logprobs"]
    return max(abs(each["logprob"] - log_probs[each["id"]]) for each in top)


@servers.needs("llama-server")
@pytest.mark.parametrize("name", STUDENTS)
def test_llama_cpp_has_the_tokens_probabilities_and_answers_of_transformers(exported, name):
    folder = exported(name)
    with model_servers.llama_server(folder / "model.gguf") as server:
        for messages in CHATS:
            _, prompt, _, log_probs = by_transformers(folder / "merged", messages, 1)
            text = server.ask("/apply-template", messages=messages)["prompt"]
            assert server.ask("/tokenize", content=text, add_special=True)["tokens"] == prompt
            assert error_in_llama_cpp(server, prompt, log_probs) < 0.03
        messages = [{"role": "user", "content": tiny.ROWS[0]["prompt"]}]
        chat = server.ask("/v1/chat/completions", messages=messages, max_tokens=16, temperature=0)
    expected = by_transformers(folder / "merged", messages, 16)[2]
    assert chat["choices"][0]["message"]["content"].strip() == expected.strip() != ""


@servers.needs("llama-server")
@pytest.mark.parametrize(
    ("name", "trained"),
    [("thinking-off", "<think>\n\n</think>\n\n"), ("dated", "1 May 2020, 03 Feb 2021<|start|>")],
)
def test_a_folders_template_gives_the_prompts_of_training_whatever_a_server_sets(
    exported, name, trained
):
    """llama.cpp's converter takes that template, and Ollama asks for thinking as is done here."""
    folder = exported(name)
    template = folder / "merged/chat_template.jinja"
    with model_servers.llama_server(
        folder / "model.gguf", "--chat-template-file", template
    ) as server:
        for options in [{}, {"chat_template_kwargs": {"enable_thinking": True}}]:
            assert trained in server.ask("/apply-template", messages=CHATS[0], **options)["prompt"]


@servers.needs("llama-server")
def test_an_export_exported_again_with_thinking_on_can_still_be_asked_not_to_think(
    exported, config
):
    student = str(exported("thinking-off") / "merged")
    options = {"student": student, "teacher": None, "template_options": {"enable_thinking": True}}
    run = tiny.train(config, {"evaluate": False, "stop.updates": 1}, **options)
    rlkernel_distill.export(run, out="model.gguf")
    off = {"chat_template_kwargs": {"enable_thinking": False}}
    with model_servers.llama_server("model.gguf") as server:
        assert "<think>" not in server.ask("/apply-template", messages=CHATS[0])["prompt"]
        assert "</think>" in server.ask("/apply-template", messages=CHATS[0], **off)["prompt"]


@servers.needs("llama-server")
def test_fewer_bits_give_a_smaller_file_and_a_larger_error(exported):
    folder, sizes, errors = exported("smollm"), [], []
    _, prompt, _, log_probs = by_transformers(folder / "merged", CHATS[0], 1)
    for file, flags in {"a.gguf": [], "b.gguf": ["--quantize", "q4_0"]}.items():
        assert invoke("distill", "export", folder / "run", "--out", file, *flags).exit_code == 0
        sizes.append(Path(file).stat().st_size)
        with model_servers.llama_server(file) as server:
            errors.append(error_in_llama_cpp(server, prompt, log_probs))
    assert (folder / "model.gguf").stat().st_size > sizes[0] > sizes[1]
    assert errors[0] < min(0.3, errors[1])
    assert errors[1] < 3
    kinds = {each.name: each.tensor_type.name for each in gguf.GGUFReader("b.gguf").tensors}
    names = ["token_embd", "blk.0.ffn_up", "blk.0.ffn_down", "output_norm"]
    assert [kinds[f"{name}.weight"] for name in names] == ["Q8_0", "Q4_0", "F16", "F32"]
    assert Path("Modelfile").read_text().startswith('FROM "./a.gguf"')
    assert Path("b.Modelfile").read_text().startswith('FROM "./b.gguf"')


@pytest.fixture(scope="module")
def ollama():
    with model_servers.ollama() as server:
        yield server


@servers.needs("ollama")
@pytest.mark.parametrize(
    ("name", "modelfile"),
    [(name, "Modelfile") for name in ("smollm", "llama3", "qwen3", "no-template")]
    + [(name, "Modelfile") for name in ("thinking-off", "dated", "no-system", "opens-with-text")]
    + [(name, "merged/Modelfile") for name in ("smollm", "llama3", "qwen3")],
)
def test_ollama_has_the_prompts_and_answers_of_transformers(exported, ollama, name, modelfile):
    folder = exported(name)
    model_servers.ollama_create(ollama, "student", folder / modelfile)
    for messages in CHATS:
        shown = model_servers.ollama_chat(ollama, "student", messages, 1, _debug_render_only=True)
        text = by_transformers(folder / "merged", messages, 1)[0]
        space = " " * (name == "opens-with-text")  # Its tokenizer adds that, and Ollama's does not.
        assert shown["_debug_info"]["rendered_template"] == space + text.removeprefix("<s>")
    messages = [{"role": "user", "content": "What comes after?"}]
    _, prompt, reply, log_probs = by_transformers(folder / "merged", messages, 16)
    chat = model_servers.ollama_chat(ollama, "student", messages, 16, logprobs=True, keep_alive=0)
    assert chat["message"]["content"].strip() == reply.strip() != ""
    assert chat["prompt_eval_count"] == len(prompt)
    assert chat["logprobs"][0]["logprob"] == pytest.approx(log_probs.max().item(), abs=0.03)


@servers.needs("ollama")
def test_ollama_finds_a_file_with_quotes_in_its_name(exported, ollama):
    modelfile = rlkernel_distill.export(exported("smollm") / "run", out='my "best" #1 \\ é.gguf')
    model_servers.ollama_create(ollama, "quoted", modelfile)
    assert ollama.ask("/api/show", model="quoted")["details"]["quantization_level"] == "Q8_0"


def test_a_folder_has_a_gguf_only_if_ollama_would_split_its_text_wrongly(exported):
    smollm, llama3 = (exported(name) / "merged" for name in ("smollm", "llama3"))
    assert (smollm / "Modelfile").read_text("utf-8").startswith('FROM "./model.gguf"\n')
    assert (llama3 / "Modelfile").read_text("utf-8").startswith('FROM "."\n')
    assert not [*llama3.glob("*.gguf")]


def test_a_folder_has_its_settings_where_transformers_4_looks_for_them(exported):
    folder = exported("llama3") / "merged"
    config = json.loads((folder / "config.json").read_bytes())
    words = json.loads((folder / "tokenizer_config.json").read_bytes())
    assert {"rope_theta": config["rope_theta"], **config["rope_scaling"]}.items() >= LLAMA_3.items()
    assert tiny.load_model(folder).config.rope_parameters.items() >= LLAMA_3.items()
    assert words["tokenizer_class"] == "PreTrainedTokenizerFast"
    assert words["chat_template"].endswith(WITH_BOS)
    assert not isinstance(words.get("extra_special_tokens"), list)
    assert len({file.stat().st_mode for file in folder.iterdir()}) == 1


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [("gpt2", {}, "the architecture gpt2"), ("llama", {"hidden_act": "gelu"}, "activation gelu")],
)
def test_another_architecture_is_sent_to_the_converter(config, words, kind, settings, cause):
    student = tiny.save_model("student", kind, words=words, **settings)
    tiny.train(config, {"evaluate": False, "stop.updates": 1}, student=student, teacher=None)
    refused = invoke("distill", "export", "run", "--out", "model.gguf")
    assert refused.exit_code == 2
    assert cause in refused.stderr
    assert "convert_hf_to_gguf.py" in refused.stderr
    assert not [*Path().glob("*gguf*"), *Path().glob("*Modelfile")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--out=a", "--quantize=f16"], "only GGUF"),
        (["--out", 'a""" b.gguf'], "a Modelfile cannot name"),
        (["--out", "a\nb.gguf"], "a Modelfile cannot name"),
    ],
)
def test_an_output_that_cannot_be_written_is_refused_at_once(arguments, cause):
    assert cause in invoke("distill", "export", "run", *arguments).stderr
    assert not [*Path().iterdir()]


def test_only_force_replaces_a_gguf_and_then_with_its_own_modelfile(exported):
    def export(*arguments):
        return invoke("distill", "export", exported("smollm") / "run", "--out", *arguments)

    Path("a.gguf").write_text("mine")
    assert "--force" in export("a.gguf").stderr
    assert Path("a.gguf").read_text() == "mine"
    for file in ["a.gguf", "b.gguf", "b.gguf", "a.gguf"]:
        assert export(file, "--force").exit_code == 0
    assert sorted(map(str, Path().iterdir())) == ["Modelfile", "a.gguf", "b.Modelfile", "b.gguf"]
    assert Path("a.gguf").read_bytes().startswith(b"GGUF")
    assert Path("Modelfile").read_text("utf-8").startswith('FROM "./a.gguf"')
    Path("b.gguf").unlink()
    assert "b.Modelfile exists" in export("b.gguf").stderr
    assert "not empty" in export(".", "--force").stderr


def test_a_file_of_the_students_is_never_replaced(exported):
    original = exported("qwen3") / "student/original.gguf"
    original.write_text("mine")
    refused = invoke("distill", "export", exported("qwen3") / "run", "--out", original, "--force")
    assert "never replaced" in refused.stderr
    assert original.read_text() == "mine"


@pytest.mark.parametrize("out", ["model.gguf", "merged"])
def test_a_write_that_fails_halfway_leaves_nothing_and_is_named(exported, out):
    resource, run = pytest.importorskip("resource"), exported("smollm") / "run"
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limited(write):
        def within_the_limit(*arguments, **options):
            resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
            try:
                return write(*arguments, **options)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)

        return within_the_limit

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(folders, "save_model", limited(folders.save_model))
        patch.setattr(gguf_model, "write_gguf", limited(gguf_model.write_gguf))
        refused = invoke("distill", "export", run, "--out", out)
    assert f"cannot write {out}: " in refused.stderr
    assert "File too large" in refused.stderr
    assert not [*Path().iterdir()]


def test_a_template_that_a_modelfile_cannot_follow_gets_none(config):
    numbered = tiny.CHATML.replace("{{ m.role }}", "{{ m.role }} {{ loop.index }}")
    student = tiny.save_model("student", words=tiny.tokenizer(numbered))
    changes = {"evaluate": False, "stop.updates": 1}
    run = tiny.train(config, changes, student=student, teacher=None, train="all")
    Path("Modelfile").write_text('FROM "./a.gguf"\n')
    done = invoke("distill", "export", "run", "--out", "a.gguf", "--force")
    assert "for several turns" in done.stderr
    assert "ollama create" not in done.stdout
    assert rlkernel_distill.export(run, out="merged") is None
    assert Path("a.gguf").exists()
    assert not [*Path().rglob("*Modelfile")]


def test_nothing_that_is_made_for_sharing_has_a_path_of_the_users(config, words):
    student = Path(tiny.save_model("my models/the student", words=words)).resolve()
    settings = student / "tokenizer_config.json"
    noted = {"name_or_path": str(student), "special_tokens_map_file": f"{student}/map.json"}
    settings.write_text(json.dumps(json.loads(settings.read_bytes()) | noted))
    options = {"student": str(student), "teacher": None}
    tiny.train(config, {"stop.updates": 1}, out="first", **options)
    run = tiny.train(config, {"stop.updates": 1}, initial_weights="first", **options)
    rlkernel_distill.export(run, out=Path("shared/merged").resolve())
    rlkernel_distill.export(run, out=Path("shared/model.gguf").resolve())
    for file in [*Path("run/artifacts").rglob("*.*"), *Path("shared").rglob("*")]:
        assert file.is_dir() or bytes(Path.cwd()) not in file.read_bytes(), file
    found = peft.AutoPeftModelForCausalLM.from_pretrained("run/artifacts/adapter")
    assert found.name_or_path == "my models/the student"


def test_an_adapter_has_only_the_last_name_of_a_student_that_is_elsewhere(exported):
    settings = exported("smollm") / "run/artifacts/adapter/adapter_config.json"
    assert json.loads(settings.read_bytes())["base_model_name_or_path"] == "student"
