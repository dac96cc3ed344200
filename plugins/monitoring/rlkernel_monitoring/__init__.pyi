from .sweeps.api import sweep as sweep
from .sweeps.outcome import SweepResult as SweepResult
from .sweeps.outcome import TrialResult as TrialResult
from .tracker import MetricsTracker as MetricsTracker
