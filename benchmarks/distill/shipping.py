"""A student's accuracy on the test rows of `orders`: in transformers, llama.cpp and Ollama.

python -m benchmarks.distill.shipping RUN
"""

import argparse
import json
import tempfile
from pathlib import Path

import torch
import transformers

import rlkernel
import rlkernel_distill
from rlkernel_distill.modules.module import SAMPLES
from rlkernel_distill.rewards.references import matches
from tools import model_servers

NEW_TOKENS, BATCH = 40, 50


def in_transformers(folder, chats):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    for start in range(0, len(chats), BATCH):
        inputs = tokenizer.apply_chat_template(
            chats[start : start + BATCH],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
        )
        made = model.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)
        yield from tokenizer.batch_decode(
            made[:, inputs.input_ids.shape[1] :], skip_special_tokens=True
        )


def in_llama_cpp(file, chats):
    with model_servers.llama_server(file) as server:
        for messages in chats:
            settings = {"max_tokens": NEW_TOKENS, "temperature": 0}
            reply = server.ask("/v1/chat/completions", messages=messages, **settings)
            yield reply["choices"][0]["message"]["content"]


def in_ollama(modelfile, chats):
    with model_servers.ollama() as server:
        model_servers.ollama_create(server, "student", modelfile)
        for messages in chats:
            yield model_servers.ollama_chat(server, "student", messages, NEW_TOKENS)["message"][
                "content"
            ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run that has learnt the task")
    parser.add_argument("--quantize", default="q8_0")
    arguments = parser.parse_args()
    run, quantize = arguments.run, arguments.quantize
    torch.set_num_threads(1)
    rows = map(json.loads, (SAMPLES / "orders.jsonl").read_text("utf-8").splitlines())
    rows = [row for row in rows if row["split"] == "test"]
    chats = [
        [{"role": "system", "content": row["system"]}, {"role": "user", "content": row["prompt"]}]
        for row in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        merged, file = Path(folder, "merged"), Path(folder, "model.gguf")
        rlkernel_distill.export(run, out=merged)
        of_file = rlkernel_distill.export(run, out=file, quantize=quantize)
        systems = {
            "transformers, float32": in_transformers(merged, chats),
            f"llama.cpp, {quantize}": in_llama_cpp(file, chats),
            f"Ollama, {quantize}": in_ollama(of_file, chats),
        }
        first = None
        for name, replies in systems.items():
            answers = [reply.strip() for reply in rlkernel.track(replies, name, len(rows))]
            first = first or answers
            right = [matches(text, row["answer"]) for text, row in zip(answers, rows, strict=True)]
            accuracy = rlkernel.Score.of_share(right).result(name, "right")
            same = sum(map(str.__eq__, answers, first))
            print(f"{name}: {accuracy} right, {same} in transformers' words", flush=True)


if __name__ == "__main__":
    main()
