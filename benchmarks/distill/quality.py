"""How far the recipe lowers the KL to the teacher on the test rows of chat.jsonl, and its cost."""

import time
from pathlib import Path

import contest
import torch

import rlkernel
from rlkernel.cli import print_results


def main():
    parser = contest.parser(__doc__)
    parser.add_argument("--out", type=Path, required=True, help="a new folder")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    arguments = parser.parse_intermixed_args()
    torch.set_num_threads(1)
    overrides = [
        "device=cpu",
        "observers.stopwatch.use=contest:Stopwatch",
        f"trainer.data={arguments.data / 'chat.jsonl'}",
        f"trainer.cache.folder={arguments.out / 'cache'}",
        *arguments.overrides,
    ]
    results = rlkernel.run("distill/chat", overrides, out=arguments.out / "run").results()
    print_results(results)
    before, _, change = (result for result in results if result.measure == "kl")
    fall, least, most = (-each / before.value for each in (change.value, change.high, change.low))
    print(f"The KL fell by {fall:.1%} ({least:.1%} to {most:.1%}).")
    filled, trained = contest.STAMPS[0], contest.STAMPS[-1]
    print(
        f"CPU-seconds: {filled:.0f} to start and fill the cache, test rows included; "
        f"{trained - filled:.0f} to train; {time.process_time() - trained:.0f} to evaluate."
    )


if __name__ == "__main__":
    main()
