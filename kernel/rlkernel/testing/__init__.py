"""Help for testing a plugin. It needs no network, no GPU and no test framework."""

from rlkernel.testing.contract import check_component
from rlkernel.testing.tiny import repeatable_metrics, sample_batch, tiny_config, tiny_run

__all__ = ["check_component", "repeatable_metrics", "sample_batch", "tiny_config", "tiny_run"]
