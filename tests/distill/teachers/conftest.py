"""Runs on four prompts, which a local teacher or an endpoint answers."""

import pytest

from tests.distill import servers, tiny
from tests.distill.teachers.answers import KEY


@pytest.fixture
def prompts(config, words):
    """One update on four prompts, with nothing held out."""
    rows = tiny.write_rows([{"prompt": f"Say {n}", "answer": str(n)} for n in range(4)])
    options = {"data": rows, "teacher_writes": "missing", "max_new_tokens": 5}
    options["teacher"] = tiny.save_terse_model("terse", words)
    config["trainer"] |= options | {"validation_share": 0, "test_share": 0}
    return config


@pytest.fixture
def endpoint(prompts, monkeypatch):
    monkeypatch.setenv("TEACHER_KEY", KEY)
    with servers.stand_in() as server:
        options = {"base_url": server.url, "max_retries": 1, "api_key_env": "TEACHER_KEY"}
        prompts["trainer"] |= {"teacher": "big", "endpoint": options}
        yield server
