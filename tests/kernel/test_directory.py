from pathlib import Path

import pytest

import rlkernel
from tests import toy


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("run.json", "status"),
        ("config.yaml", "config"),
        ("events.jsonl", "events"),
        ("metrics.journal", "metrics"),
    ],
)
def test_a_link_out_of_a_run_is_not_followed(name, reading):
    run = rlkernel.run(toy.config(), out="run", quiet=True)
    (run.path / name).symlink_to((run.path / name).rename("elsewhere").absolute())
    with pytest.raises(rlkernel.InputError, match=f"{name} leads outside its run"):
        getattr(run, reading)()


def test_a_run_may_itself_be_reached_through_a_link():
    Path("latest").symlink_to(rlkernel.run(toy.config(), out="run", quiet=True).path)
    assert len(rlkernel.RunDirectory("latest").metrics()["point"]) == 20


def test_a_shared_folder_may_hold_other_files_but_no_other_metrics():
    for folder, name in [("notes", "notes.txt"), ("metrics", "metrics.h5")]:
        Path(folder).mkdir()
        Path(folder, name).write_text("mine")
    with rlkernel.RunWriter.create("notes", "run", shared=True):
        assert rlkernel.RunDirectory("notes").status() == "running"
    with pytest.raises(rlkernel.InputError, match="already holds other files"):
        rlkernel.RunWriter.create("metrics", "run", shared=True)


@pytest.mark.parametrize("name", ["metrics.journal", "events.jsonl", "checkpoints/00000020/model"])
@pytest.mark.parametrize("command", [rlkernel.resume, rlkernel.evaluate])
def test_a_strangers_link_is_neither_read_nor_written_through(name, command):
    run = rlkernel.run(toy.config(), out="run", quiet=True)
    (run.path / name).symlink_to((run.path / name).rename("elsewhere").absolute())
    with pytest.raises(rlkernel.InputError, match="leads outside its run"):
        command(run, ["stop.updates=30"])
