"""Monitoring for rlkernel: live views, reports, system metrics and an OOM guard."""

from rlkernel_monitoring.tracker import MetricsTracker

__all__ = ["MetricsTracker"]
