from .sweeps.api import SweepResult as SweepResult
from .sweeps.api import TrialResult as TrialResult
from .sweeps.api import sweep as sweep
from .tracker import MetricsTracker as MetricsTracker
