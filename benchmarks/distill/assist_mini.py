"""Fine-tune on generated requests, and test on home-assistant-datasets' `assist-mini`."""

import argparse
import itertools
import json
import time
from pathlib import Path

import contest
import torch
from assist import cases, phrases, requests
from assist.home import TOOLS

import rlkernel
from rlkernel.cli import print_table
from rlkernel_distill.data.conversations import Conversation

VALIDATION_ROWS, NEW_TOKENS = 60, 56
SETTINGS = {
    "device": "cpu",
    "evaluate": False,
    "trainer.teacher": None,
    "trainer.validation_share": 0,
    "trainer.test_share": 0,
    "trainer.learning_rate": 1.5e-3,
    "trainer.max_grad_norm": 0.3,  # The first, large gradients would slow Adam for the whole run.
    "trainer.batch_size": 8,
    "trainer.micro_batch_tokens": 2048,  # A batch in one pack, which reads the tools once.
    "trainer.max_length": 4096,
    "trainer.generation_batch_size": 17,
}


def training_rows(count, tests):
    """The rows, and how many were dropped for having a test sentence."""
    forbidden = {cases.folded(case.sentence) for case in tests}
    drawn = list(itertools.islice(requests.generate("train"), count))
    kept = [each for each in drawn if cases.folded(each[0].sentence) not in forbidden]
    return kept, len(drawn) - len(kept)


def validation_cases(trained):
    """New sentences, in rooms that training never named."""
    seen = {cases.folded(case.sentence) for case, _ in trained}
    drawn = (case for case, _ in requests.generate("validation", phrases.UNSEEN_ROOMS))
    new = (case for case in drawn if cases.folded(case.sentence) not in seen)
    return list(itertools.islice(new, VALIDATION_ROWS))


def shots(trained):
    """A worked example of each tool, as earlier turns."""
    first = {function["name"]: (case, function) for case, function in reversed(trained)}
    return [turn for each in first.values() for turn in requests.as_row(*each)["messages"][1:]]


def answer(student, tests, examples=()):
    """The one greedy reply to each case, and whether it does the job."""
    opening = [{"role": "system", "content": cases.SYSTEM}, *examples]
    asked = [Conversation([*opening, case.question], TOOLS) for case in tests]
    prompts = [student.encoder.prompt(each, NEW_TOKENS) for each in asked]
    for case, tokens in zip(tests, student.generate(prompts, NEW_TOKENS), strict=True):
        reply = student.encoder.message(tokens, TOOLS)
        calls = [call["function"] for call in reply.get("tool_calls", ())]
        done = case.is_done_by(calls) and "Sorry" not in reply["content"]
        yield {"done": done, "question": case.question["content"], "reply": reply}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="a copy of home-assistant-datasets")
    parser.add_argument("out", type=Path, help="for the run, which is trained unless it is there")
    parser.add_argument("overrides", nargs="*", help="of the recipe distill/chat")
    parser.add_argument("--student", default=contest.STUDENT)
    parser.add_argument("--rows", type=int, default=600, help="to generate for training")
    parser.add_argument("--validate", action="store_true", help="score generated requests instead")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    tests, run = cases.read(arguments.repository / "datasets/assist-mini"), arguments.out / "run"
    trained, dropped = training_rows(arguments.rows, tests)
    print(f"{len(trained)} training rows; {dropped} more had a test sentence, and were dropped")
    if not run.exists():
        arguments.out.mkdir(parents=True, exist_ok=True)
        rows = [requests.as_row(*each) for each in trained]
        data = contest.write_rows(rows, arguments.out / "rows.jsonl")
        own = {"trainer.student": arguments.student, "trainer.data": data}
        start = time.process_time()
        rlkernel.run("distill/chat", [SETTINGS | own, *arguments.overrides], out=run, quiet=True)
        print(f"Training took {time.process_time() - start:.0f} CPU-seconds", flush=True)

    tests, answers = validation_cases(trained) if arguments.validate else tests, {}
    with rlkernel.load(run) as trainer:
        student = trainer.pair.student
        if not arguments.validate:
            with student.untrained():
                answers["untrained"] = list(answer(student, tests))
                answers["few-shot"] = list(answer(student, tests, shots(trained)))
        answers["trained"] = list(answer(student, tests))
    file = arguments.out / ("validation.json" if arguments.validate else "test.json")
    file.write_text(json.dumps(answers, indent=1), "utf-8")
    report({system: [each["done"] for each in own] for system, own in answers.items()})


def report(done):
    scores = {system: rlkernel.Score.of_share(hits) for system, hits in done.items()}
    results = [score.result(system, "done") for system, score in scores.items()]
    if "few-shot" in scores:
        results.append(scores["trained"].change(scores["few-shot"], "change from few-shot", "done"))
    rows = [[r.system, f"{r.value:.1%}", f"{r.low:.1%} to {r.high:.1%}"] for r in results]
    print_table(["system", f"of {len(done['trained'])} requests", "95% interval"], rows)


if __name__ == "__main__":
    main()
