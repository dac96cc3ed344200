import pytest

import rlkernel.torch
from tests.distill import tiny


@pytest.fixture(autouse=True)
def one_thread():
    with rlkernel.torch.threads(1):
        yield


@pytest.fixture(scope="session")
def words():
    return tiny.tokenizer()


@pytest.fixture(scope="session")
def student(tmp_path_factory, words):
    return tiny.save_model(tmp_path_factory.mktemp("student"), words=words)


@pytest.fixture(scope="session")
def teacher(tmp_path_factory, words):
    return tiny.save_model(tmp_path_factory.mktemp("teacher"), seed=1, words=words, hidden_size=48)


@pytest.fixture
def config(student, teacher, in_an_empty_folder):
    return {
        "device": "cpu",
        "stop": {"updates": 3},
        "trainer": {
            "use": "distill",
            "student": student,
            "teacher": teacher,
            "student_dtype": "float32",
            "teacher_dtype": "float32",
            "data": tiny.write_rows(tiny.ROWS),
            "cache": {"folder": "cache"},
            "learning_rate": 0.003,
            "lora": {"rank": 4, "alpha": 8},
        },
        "losses": {"forward_kl": {}},
    }


@pytest.fixture
def grpo(config):
    changes = {"algorithm": "grpo", "teacher": None, "max_new_tokens": 6, "group_size": 4}
    trainer = config["trainer"] | changes | {"batch_size": 2}
    return config | {"trainer": trainer, "losses": {}, "rewards": {"task": {"use": "similarity"}}}
