"""Points written for each CPU-second: MetricsTracker beside TensorBoard's writer.

Both log the same ten metrics a step, one call a point, and are timed from opening to closing.
For the tracker that includes building metrics.h5. The rounds alternate; the median is reported.
"""

import statistics
import tempfile
import time

from tensorboard.summary import Writer

from rlkernel_monitoring import MetricsTracker

NAMES = [f"train/metric_{index}" for index in range(10)]
ROUNDS = 5


def rate(open_writer, method, steps):
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        writer = open_writer(folder)
        log = getattr(writer, method)
        for step in range(steps):
            for name in NAMES:
                log(name, step * 0.5, step)
        writer.close()
        return steps * len(NAMES) / (time.process_time() - start)


def main():
    from torch.utils.tensorboard import SummaryWriter

    contestants = {
        "MetricsTracker": (MetricsTracker, "log_metric", 100_000),
        "tensorboard.summary.Writer": (Writer, "add_scalar", 2_000),
        "torch's SummaryWriter": (SummaryWriter, "add_scalar", 2_000),
    }
    rounds = [{name: rate(*each) for name, each in contestants.items()} for _ in range(ROUNDS)]
    for name in contestants:
        speed = statistics.median(each[name] for each in rounds)
        print(f"{name}: {speed:,.0f} points a second")
        if name != "MetricsTracker":
            low, *_, high = ratios = sorted(each["MetricsTracker"] / each[name] for each in rounds)
            median = statistics.median(ratios)
            print(f"  the tracker is {median:.1f} times as fast ({low:.1f} to {high:.1f})")


if __name__ == "__main__":
    main()
