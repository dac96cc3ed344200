"""The pictures of docs/distill, from the runs of its benchmarks.

python -m tools.pictures.distill runs/quality/run runs/orders-0/run runs/pairs
"""

import sys

from tools.pictures.figures import learning_curves

CURVES = {
    "distillation": {
        "losses/forward_kl": "KL on training rows",
        "validation/losses/forward_kl": "KL on validation rows",
    },
    "rewards": {
        "rewards/task": "reward of samples",
        "validation/score": "reward on validation prompts",
        "sample_length": "tokens in a sample",
    },
    "preferences": {"losses/dpo": "DPO loss", "modules/dpo/margin": "margin in implicit reward"},
}

if __name__ == "__main__":
    for (name, labels), run in zip(CURVES.items(), sys.argv[1:], strict=True):
        learning_curves(run, f"distill/images/{name}.png", labels)
