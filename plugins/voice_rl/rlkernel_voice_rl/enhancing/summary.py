"""A summary of a finished run's rewards and losses, from its metrics."""

import json
from pathlib import Path

import rlkernel
from rlkernel_voice_rl.arrays import Array

_MAX_TIME_RATIO = 1.5  # The most by which the control's time may differ from RL's, as a factor.
_MIN_SECONDS = 5  # Shorter times say little about a ratio.


def write(run: rlkernel.Run, file: Path) -> None:
    metrics = _metrics(run)
    figures: dict[str, float] = {}
    if (rewards := metrics.get("validation/rewards/total")) is not None:
        figures |= {"best validation reward": rewards.max(), "final validation reward": rewards[-1]}
    means = {
        "mean training reward": "rewards/total",
        "mean RL loss": "policy_loss",
        "mean supervised loss": "supervised/loss",
    }
    figures |= {label: metrics[name].mean() for label, name in means.items() if name in metrics}
    file.write_text(
        json.dumps({key: float(value) for key, value in figures.items()}, indent=2), "utf-8"
    )
    words = ", ".join(f"{label} {value:.4g}" for label, value in figures.items())
    run.log.info("summary", message=f"Summary: {words}")


def report_times(run: rlkernel.Run, supervised_steps: int) -> None:
    """After a warm start, say whether RL ran, and whether its control had as much time."""
    metrics = _metrics(run)
    if "time/control_cpu_seconds" in metrics:
        rl, control = (metrics[f"time/{name}_cpu_seconds"].sum() for name in ("rl", "control"))
        message = f"After the warm start, RL had {rl:.0f} CPU-seconds and its control {control:.0f}"
        if max(rl, control) > max(_MAX_TIME_RATIO * min(rl, control), _MIN_SECONDS) and control:
            fair = max(1, round(supervised_steps * rl / control))
            message += f"; trainer.supervised_steps={fair} would make them equal"
        run.log.info("control_time", message=message)
    elif "time/rl_cpu_seconds" not in metrics:
        message = "The run ended within trainer.warm_start_updates, so RL never began"
        run.log.warning("no_rl", message=message)


def _metrics(run: rlkernel.Run) -> dict[str, Array]:
    series = rlkernel.RunDirectory(run.directory).metrics()
    return {name: each.value for name, each in series.items()}
