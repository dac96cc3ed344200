"""Which differences between runs make their scores incomparable.

A stored run's components need not be installed, so options are told apart by their names.
"""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from rlkernel_monitoring.runs.configs import Configs, differences
from rlkernel_monitoring.runs.summary import RunSummary

_TEST_DATA = {"test_data", "test_transcripts"}
_SPLIT_DATA = {"data", "transcripts", "sentences", "start_maps", "validation_share", "test_share"}
DATA = _SPLIT_DATA | _TEST_DATA
"""Options of a trainer or env that name its cases, or split them."""
_TEST_CONDITIONS = {"test_voice", "test_snr"}
_TASK = {"use", "id", "game", "width", "height", "sizes", "targets", "voices", "language"}
"""Options of an env that say what is played or heard."""
_AGENT_SIDE = {"representation", "observation", "cursor", "wrap", "look_ahead", "goal_inputs"}
_NEUTRAL_IN_ENV = _AGENT_SIDE | {"subprocesses", "pretrained"}
_NEUTRAL_FILES = {"initial_weights", "student", "teacher", "cache"}
_SCORING = {"use", "episodes", "max_length", "modules", "voice", "speaker", "goal"}
"""Options of a trainer on which its validation score depends."""
_LOSS = {"algorithm", "beta", "margin", "on_policy", "teacher", "teacher_writes", "endpoint"}
"""Those on which it depends if there is no env or reward, so that the score is minus a loss."""


def varied_cases(configs: Configs) -> list[str]:
    """Return the keys that give these configs different cases to be validated or tested on."""
    return [key for key in differences(configs) if _selects_cases(key)]


def varied_objective(configs: Configs) -> list[str]:
    """Return the keys that may give one model different validation scores on the same cases."""
    has_reward = all(
        any(key.startswith(("env.", "rewards.")) for key in config) for config in configs
    )
    scoring = _SCORING if has_reward else _SCORING | _LOSS

    def matters(key: str, values: list[Any]) -> bool:
        section, option, *_ = [*key.split("."), ""]
        if section == "trainer":
            names_file = any(isinstance(v, str) and PurePath(v).is_absolute() for v in values)
            is_input = names_file and option not in _NEUTRAL_FILES and not key.endswith(".use")
            return option in scoring or is_input
        if section == "env":
            return option not in _NEUTRAL_IN_ENV
        return section in {"rewards", "losses"}

    return [key for key, values in differences(configs).items() if matters(key, values)]


def varied_term(keys: Sequence[str], section: str, label: str) -> list[str]:
    """Return the keys that change the unweighted score of one reward or loss."""
    term = f"{section}.{label}."
    return [key for key in keys if key.startswith(term) and key != f"{term}weight"]


def varied_tests(runs: Sequence[RunSummary]) -> list[str] | None:
    """Return ``None`` if the runs had the same test cases, or else the keys known to change them.

    A key counts too if the contents of its file differ.
    """
    configs = [run.contents for run in runs]
    keys, splits_differ = varied_cases(configs), False
    if all(run.test_sets for run in runs):  # The stored splits know better than the options.
        splits_differ = bool(differences([run.test_sets for run in runs]))
        keys = [key for key in keys if splits_differ or not _has_part(key, DATA)]
    elif all(any(_has_part(key, {"test_data"}) for key in each) for each in configs):
        keys = [key for key in keys if not _has_part(key, _SPLIT_DATA)]
    sizes = {run.paired_cases for run in runs} - {None}
    return keys if keys or splits_differ or len(sizes) > 1 else None


def _selects_cases(key: str) -> bool:
    section, option, *_ = [*key.split("."), ""]
    is_task = section == "env" and option in _TASK
    return is_task or (section in {"env", "trainer"} and _has_part(key, DATA | _TEST_CONDITIONS))


def _has_part(key: str, names: set[str]) -> bool:
    return not names.isdisjoint(key.split("."))
