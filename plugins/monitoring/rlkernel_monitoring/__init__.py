"""Monitoring for rlkernel: sweeps, live views, reports, system metrics and an OOM guard."""

from typing import TYPE_CHECKING

from rlkernel_monitoring.tracker import MetricsTracker

if TYPE_CHECKING:
    from rlkernel_monitoring.sweeps.api import SweepResult, TrialResult, sweep
else:

    def __getattr__(name: str) -> object:
        """Import Optuna on first use: every run with an observer imports this package."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from rlkernel_monitoring.sweeps import api

        return getattr(api, name)


__all__ = ["MetricsTracker", "SweepResult", "TrialResult", "sweep"]
