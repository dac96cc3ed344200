"""The time of `rlkernel --help`, as a share of the time of `import torch`."""

import resource
import statistics
import subprocess
import sys


def cpu_seconds(*arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


pairs = [
    (cpu_seconds("-m", "rlkernel", "--help"), cpu_seconds("-c", "import torch")) for _ in range(5)
]
ours, peer = map(statistics.median, zip(*pairs, strict=True))
print(f"rlkernel --help {ours:.2f} s, import torch {peer:.2f} s: {ours / peer:.1%}")
