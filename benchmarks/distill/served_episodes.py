"""A run's test episodes again, through the `tools` API of llama-server and of Ollama.

python -m benchmarks.distill.served_episodes RUN
"""

import argparse
import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import rlkernel
import rlkernel_distill
from rlkernel_distill.episodes.environment import as_text
from tools import model_servers

CONTEXT = 1024
CLIENTS = 48
"""Those that llama-server serves at once."""


def succeeds(server, run, environment, row):
    """The loop that any client of an OpenAI-compatible server has."""
    environment.reset(**row)
    messages = [{"role": "user", "content": row["prompt"]}]
    body = {
        "model": "student",
        "temperature": 0,
        "max_tokens": run.config()["trainer"]["max_new_tokens"],
    }
    body["tools"] = json.loads((run.path / "artifacts/tools.json").read_bytes())
    for _ in range(run.config()["env"]["max_turns"]):
        reply = server.ask("/v1/chat/completions", **body, messages=messages)
        messages.append(reply["choices"][0]["message"])
        if not (calls := messages[-1].get("tool_calls")):
            break
        for call in calls:
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            try:
                result = getattr(environment, name)(**json.loads(arguments))
            except Exception as error:
                result = {"error": str(error)}
            messages.append(
                {"role": "tool", "tool_call_id": call["id"], "content": as_text(result)}
            )
    return environment.get_reward() >= 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run that benchmarks.distill.episodes made")
    parser.add_argument("--quantize", default="q8_0")
    arguments = parser.parse_args()
    run = rlkernel.RunDirectory(arguments.run)
    with rlkernel.load(run.path, trust=True) as trainer:
        rows = [record.fields.given for record in trainer.tasks[0].dataset.rows.test]
        environments = [each.instance for each in trainer.run.make_env(len(rows))]
    answers = map(json.loads, (run.path / "artifacts/answers.jsonl").read_bytes().splitlines())
    rewards = {each["prompt"][0]["content"]: each["reward"] for each in answers}
    own = rlkernel.Score.of_share([rewards[row["prompt"]] >= 1 for row in rows])
    print(f"In the run: {own.result('run', 'success')}", flush=True)

    def report(name, server, clients):
        with ThreadPoolExecutor(clients) as pool:
            hits = list(pool.map(partial(succeeds, server, run), environments, rows))
        score = rlkernel.Score.of_share(hits)
        change = score.change(own, name, "success")
        print(f"{name}: {score.result(name, 'success')}, a change of {change}", flush=True)

    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "model.gguf")
        modelfile = rlkernel_distill.export(run.path, out=file, quantize=arguments.quantize)
        slots = "--ctx-size", CLIENTS * CONTEXT, "--parallel", CLIENTS
        with model_servers.llama_server(file, *slots) as server:
            report("llama-server", server, CLIENTS)
        with model_servers.ollama() as server:
            model_servers.ollama_create(server, "student", modelfile, context=CONTEXT)
            report("Ollama", server, 1)


if __name__ == "__main__":
    main()
