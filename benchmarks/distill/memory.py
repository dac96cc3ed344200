"""Peak memory as the rows grow tenfold, with the cache filled for all of them.

The model is tiny, so that its weights hide nothing and every row can be read in good time.
"""

import itertools
import tempfile
from functools import partial
from pathlib import Path

import contest

from rlkernel.cli import print_table


def save_tiny_model(folder, rows):
    import transformers

    texts = (message["content"] for row in rows for message in row["messages"])
    original = transformers.AutoTokenizer.from_pretrained(contest.STUDENT)
    tokenizer = original.train_new_from_iterator(texts, 1024, show_progress=False)
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=1,
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def main():
    parser = contest.parser(__doc__)
    parser.add_argument("--rows", type=int, default=320)
    arguments = parser.parse_args()
    source = contest.read_rows(arguments.data / "chat.jsonl", "train")
    peaks = {}
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model")
        contest.compete({"model": partial(save_tiny_model, model, source)})
        for count in (arguments.rows, 10 * arguments.rows):
            # Each row gets a system message of its own, so that the cache shares none.
            rows = [
                {"system": f"Row {number}.", "messages": row["messages"]}
                for number, row in zip(range(count), itertools.cycle(source))
            ]
            overrides = {
                "trainer.student": model,
                "trainer.teacher": model,
                "trainer.cache.folder": Path(folder, f"cache-{count}"),
            }
            laps = contest.compete({count: partial(contest.ours, rows, overrides)})
            peaks[count] = laps[count].peak_bytes
    least = peaks[arguments.rows]
    table = [[f"{n:,}", f"{peak / 1e6:.0f}", f"{peak / least:.3f}"] for n, peak in peaks.items()]
    print_table(["rows", "peak MB", "ratio"], table)


if __name__ == "__main__":
    main()
