"""A command's outputs replace no input, and no other file unless it is forced."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import rlkernel
from rlkernel.store import atomic
from tests import toy

A, B = Path("a.txt"), Path("b.txt")


def write(*files, **options):
    with rlkernel.write_outputs(files, **options) as staged:
        for file in files:
            staged[file].write_text("new")


def contents():
    return {p.as_posix(): p.is_file() and p.read_text() for p in Path().rglob("*")}


def test_files_appear_only_at_the_end_and_those_not_written_never():
    deep = Path("x/y/c.txt")
    with rlkernel.write_outputs([A, B, deep]) as staged:
        assert staged[deep].name == "c.txt"
        staged[A].write_text("a")
        staged[deep].write_text("c")
        assert not list(Path().glob("[!.]*"))
    assert contents() == {"a.txt": "a", "x": False, "x/y": False, "x/y/c.txt": "c"}


def test_a_file_beside_the_output_is_refused_before_the_work_unless_forced():
    B.write_text("mine")
    with pytest.raises(rlkernel.InputError, match=r"b.txt exists already.*--force"):
        rlkernel.write_outputs([A, B], preview=A).__enter__()
    assert contents() == {"b.txt": "mine"}
    B.chmod(0o600)
    write(A, B, force=True)
    assert contents() == {"a.txt": "new", "b.txt": "new"}
    assert B.stat().st_mode & 0o777 == 0o600


def test_a_preview_is_made_again_but_not_through_a_link():
    B.write_text("mine")
    A.symlink_to(B)
    write(A, preview=A)
    assert contents() == {"a.txt": "new", "b.txt": "mine"}


@pytest.mark.parametrize("name", ["in/a.txt", "in/../in/a.txt", "link/a.txt", "soft.txt"])
@pytest.mark.parametrize("given", ["in/a.txt", "in", "link"])
def test_an_input_is_never_replaced_by_any_name(name, given):
    Path("in").mkdir()
    Path("in/a.txt").write_text("mine")
    Path("link").symlink_to("in")
    Path("soft.txt").symlink_to("in/a.txt")
    with pytest.raises(rlkernel.InputError, match="never replaced"):
        write(Path(name), inputs=[None, "missing", given], force=True, preview=Path(name))
    assert Path("in/a.txt").read_text() == "mine"


def test_a_runs_own_files_and_those_that_it_names_are_inputs():
    Path("mine.py").write_text("def score(batch): return batch.points")
    run = rlkernel.run(toy.config(), ["rewards.mine.use=mine.py:score"], out="run", quiet=True)
    for name in ["mine.py", "run/config.yaml", "run/artifacts/point.txt"]:
        with pytest.raises(rlkernel.InputError, match="never replaced"):
            write(Path(name), inputs=[run], force=True)
    for _ in range(2):
        write(Path("run/levels.png"), inputs=[run], force=True)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("folder", "is a folder"), ("a.txt/b.txt", "a.txt is not a folder"), ("n" * 300, "too long")],
)
def test_a_name_that_cannot_be_written_is_refused_before_the_work(name, cause):
    Path("folder").mkdir()
    A.touch()
    with pytest.raises(rlkernel.InputError, match=cause):
        rlkernel.write_outputs([Path(name)], force=True).__enter__()
    assert contents() == {"folder": False, "a.txt": ""}


def test_a_file_that_appears_during_the_work_is_kept():
    def work():
        with rlkernel.write_outputs([A]) as staged:
            staged[A].write_text("new")
            A.write_text("mine")

    with pytest.raises(rlkernel.InputError, match="exists already"):
        work()
    assert contents() == {"a.txt": "mine"}


def test_a_failed_move_puts_the_old_files_back(monkeypatch):
    def replace(source, target):
        if target == B:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        source.replace(target)

    A.write_text("mine")
    monkeypatch.setattr(atomic, "replace", replace)
    with pytest.raises(rlkernel.InputError, match="No space left"):
        write(A, Path("c.txt"), B, force=True)
    assert contents() == {"a.txt": "mine"}


def test_a_second_writer_is_refused_and_spoils_nothing():
    with rlkernel.write_outputs([A]) as staged:
        staged[A].write_text("first")
        with pytest.raises(rlkernel.InputError, match="another process"):
            write(A)
    assert contents() == {"a.txt": "first"}


@pytest.mark.slow
def test_what_a_killed_command_left_is_cleared_by_the_next():
    code = """if True:
        import os, pathlib, rlkernel
        with rlkernel.write_outputs([file := pathlib.Path("a.txt")]) as staged:
            staged[file].write_text("half")
            os._exit(9)
    """
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert not A.exists()
    write(A)
    assert contents() == {"a.txt": "new"}


@pytest.mark.parametrize("name", ["new/model", "."])
def test_a_folder_must_be_new_or_empty_even_if_forced(name):
    folder = Path(name)
    with rlkernel.write_outputs([folder], folder=True) as staged:
        (staged[folder] / "a.txt").write_text("a")
    assert [each.name for each in folder.iterdir()] == ["a.txt"]
    with pytest.raises(rlkernel.InputError, match="is not empty"):
        rlkernel.write_outputs([folder], folder=True, force=True).__enter__()


@pytest.mark.parametrize(
    ("text", "stripped"),
    [
        ("/home/me/My Games/rows.jsonl", "rows.jsonl"),
        ("/data/judge.py:score", "judge.py:score"),
        ("failed (/srv/a/b.py, line 3) in '/srv/c/d'", "failed (b.py, line 3) in 'd'"),
        ("copy /srv/a.txt to /srv/b.txt", "copy a.txt to b.txt"),
        ("/srv/a.txt has 1/2 of it", "a.txt has 1/2 of it"),
        (r"C:\Users\me\rows.csv and \\server\share\a.wav", "rows.csv and a.wav"),
        ("data=/srv/a/rows.jsonl file:///srv/b.txt", "data=rows.jsonl b.txt"),
        *((text, text) for text in ["https://a.example/v1/chat", "org/model", "a/b/c 1/2", "/"]),
    ],
)
def test_absolute_paths_are_cut_to_their_last_name(text, stripped):
    assert rlkernel.strip_paths(text) == stripped


def test_a_known_path_is_found_whatever_it_holds():
    folder = "/srv/me, myself; and one two three four five/run"
    assert rlkernel.strip_paths(f"{folder} has {folder}/a/b.txt", [folder]) == "run has b.txt"
