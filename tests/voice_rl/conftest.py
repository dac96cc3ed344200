import pytest

import rlkernel.torch
from tests.voice_rl import tiny


@pytest.fixture(autouse=True)
def one_thread():
    with rlkernel.torch.threads(1):
        yield


@pytest.fixture(scope="session")
def judge(tmp_path_factory):
    return tiny.recogniser(tmp_path_factory.mktemp("judge"))


@pytest.fixture
def tuning(judge, in_an_empty_folder):
    """Overrides that make ``voice/noise`` tiny."""
    return {
        "device": "cpu",
        "stop.updates": 4,
        "validate.every_updates": 2,
        "trainer.voice": str(tiny.voice("voice")),
        "trainer.data": tiny.lines(),
        "trainer.judge": judge,
        "trainer.test_share": 0.1,
        "trainer.validation_share": 0.2,
    }


@pytest.fixture
def enhancing(in_an_empty_folder):
    """Overrides that make ``voice/enhance`` tiny."""
    return {
        "device": "cpu",
        "stop.updates": 4,
        "validate.every_updates": 2,
        "env.data": tiny.recordings("recordings"),
        "env.test_share": 0.1,
        "trainer.warm_start_updates": 2,
        "trainer.supervised_steps": 1,
        "trainer.batch_size": 1,
    }


@pytest.fixture
def styling(tuning):
    """Overrides that make ``voice/style`` tiny."""
    sentences = [f"{each.replace(' ', ', ', 1)}." for each in tiny.SENTENCES]
    return tuning | {
        "trainer.voice": str(tiny.voice("pitched", pitched=True)),
        "trainer.data": tiny.lines(sentences),
    }
