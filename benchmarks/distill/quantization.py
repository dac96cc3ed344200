"""What quantising the teacher costs: its KL from itself in float32, on test rows of chat.jsonl."""

import contest
import speed
import torch

import rlkernel
from rlkernel.cli import print_results
from rlkernel_distill import Encoder
from rlkernel_distill.data.conversations import Conversation
from rlkernel_distill.models.int8 import quantize_to_int8
from rlkernel_distill.models.sources import ModelSource


@torch.no_grad()
def log_probs(quantization, rows):
    """For each row, ``(N, vocabulary)`` at its supervised tokens."""
    source = ModelSource("teacher", contest.TEACHER, None, "cpu", "float32", quantization)
    model, encoder = source.load(torch.float32), Encoder(source.tokenizer, 1024)
    if quantization == "int8":
        quantize_to_int8(model, source.tokenizer)
    for row in rlkernel.track(rows, quantization or "float32"):
        (example,) = encoder.examples(Conversation(row["messages"]))
        output = model(torch.tensor([example.inputs]), logits_to_keep=len(example.supervised))
        yield output.logits[0].log_softmax(1)


def main():
    parser = contest.parser(__doc__)
    parser.add_argument("--rows", type=int, default=10)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    rows = contest.read_rows(arguments.data / "chat.jsonl", "test")
    rows = list(filter(speed.is_single_turn, rows))[: arguments.rows]
    exact, results = list(log_probs(None, rows)), []
    counts = list(map(len, exact))
    for name in ("int8", "nf4"):
        pairs = zip(exact, log_probs(name, rows), strict=True)
        totals = [float((first.exp() * (first - second)).sum()) for first, second in pairs]
        results.append(rlkernel.Score.of_mean(totals, counts).result(name, "KL, nats a token"))
    print_results(results)
    print(f"{sum(counts):,} tokens")


if __name__ == "__main__":
    main()
