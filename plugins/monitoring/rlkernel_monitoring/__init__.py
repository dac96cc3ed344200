"""Monitoring for rlkernel: sweeps, live views, reports, system metrics and an OOM guard.

The names in ``__init__.pyi`` load on first use, so that a run with an observer needs no Optuna.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
