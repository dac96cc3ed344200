import rlkernel
from rlkernel_distill.text_batch import TextBatch


def environment(batch: TextBatch) -> list[float | None]:
    """What `get_reward` returns, on each episode's environment. It counts by default."""
    if not (batch.environments and hasattr(batch.environments[0], "get_reward")):
        raise rlkernel.InputError("the reward environment needs an env.factory with get_reward")
    return [rlkernel.awaited(each.get_reward()) for each in batch.environments]
