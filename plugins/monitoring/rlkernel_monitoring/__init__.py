"""See a run, compare runs, and survive pressure."""

from rlkernel_monitoring.tracker import MetricsTracker

__all__ = ["MetricsTracker"]
