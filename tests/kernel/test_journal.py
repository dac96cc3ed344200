import math
import struct
import time
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlkernel import InputError, JournalReader, JournalWriter, RunDirectory, RunWriter


def values(reader):
    return {name: series.value.tolist() for name, series in reader.read().items()}


@pytest.mark.slow
def test_a_journal_cut_or_damaged_at_any_byte_keeps_its_whole_frames_and_goes_on():
    ends = []
    with JournalWriter("whole") as writer:
        for step in range(3):
            writer.write(f"é{step}", step, step)
            ends.append(writer.flush())
    data = Path("whole").read_bytes()
    for cut in range(len(data) + 1):
        whole = {f"é{step}": [step] for step, end in enumerate(ends) if end <= cut}
        for tail in [b""] + [b"\xfe" * 99] * (cut >= ends[0]) + [bytes(99)] * (cut in ends):
            Path("cut").write_bytes(data[:cut] + tail)
            assert values(JournalReader("cut")) == whole
            with JournalWriter("cut") as writer:
                writer.write("new", 9, 9)
            assert values(JournalReader("cut")) == whole | {"new": [9]}


def test_a_follower_gets_only_new_points_and_starts_over_after_a_cut():
    reader = JournalReader("journal")
    assert values(reader) == {}
    with JournalWriter("journal") as writer:
        writer.write("a", 1, 1)
        length = writer.flush()
        assert values(reader) == {"a": [1]}
        writer.write("b", 2, 2)
        writer.flush()
        assert values(reader) == {"b": [2]}
        writer.cut(length)
        writer.write("c", 3, 2)
        writer.write("c", 4, 3)
    assert (values(reader), reader.rewinds) == ({"a": [1], "c": [3, 4]}, 1)


def test_points_reach_the_file_without_a_flush():
    with JournalWriter("journal") as writer:
        writer.write("a", math.inf, 1)
        deadline = time.monotonic() + 30
        while not values(JournalReader("journal")) and time.monotonic() < deadline:
            time.sleep(0.05)
        assert values(JournalReader("journal")) == {"a": [math.inf]}


@pytest.mark.parametrize("name", ["", "/a", "a//b", "a/./b", "a\0", "a/step", "a/time/b", "b"])
def test_a_name_that_hdf5_cannot_hold_is_refused(name):
    with JournalWriter("journal") as writer:
        for fine in ("a", "a/b", "b/value"):
            writer.write(fine, 0, 0)
        with pytest.raises(ValueError, match="metric"):
            writer.write(name, 0, 0)


def test_a_journal_and_a_record_make_a_run_of_any_length():
    with RunWriter.create("run", "mine") as writer:
        for step in range(200_000):
            writer.journal.write("a/b" if step % 2 else "a", step / 2, step)
        writer.rebuild_hdf5()
        writer.update(status="finished")
    run = RunDirectory("run")
    assert (run.status(), run.config(), run.results(), run.events()) == ("finished", {}, [], [])
    assert len(list(run.journal().chunks())) > 1
    with h5py.File("run/metrics.h5") as file:
        assert np.array_equal(file["a/step"], np.arange(0, 200_000, 2))
        assert np.array_equal(file["a/b/value"], run.metrics()["a/b"].step / 2)


POINTS = st.tuples(st.sampled_from(["a", "é", "a/b"]), st.floats(allow_nan=False))


@pytest.mark.slow
@settings(max_examples=15)
@given(st.lists(st.lists(POINTS, min_size=1, max_size=3), max_size=4))
def test_a_reader_that_follows_any_journal_byte_by_byte_gets_each_point_once(frames):
    Path("whole").unlink(missing_ok=True)
    ends, expected, seen = {}, {}, {}
    with JournalWriter("whole") as writer:
        for frame in frames:
            for name, value in frame:
                writer.write(name, value, 0)
            ends[writer.flush()] = frame
    data, reader = Path("whole").read_bytes(), JournalReader("growing")
    for cut in range(len(data) + 1):
        Path("growing").write_bytes(data[:cut])
        for name, new in values(reader).items():
            seen[name] = seen.get(name, []) + new
        for name, value in ends.get(cut, []):
            expected[name] = [*expected.get(name, []), value]
        assert seen == expected or cut not in ends  # The writer's own clock may split a frame.


@pytest.mark.parametrize(
    ("names", "index"), [(b"{", 0), (b"[7]", 0), (b'["/"]', 0), (b'["a"]', 2**31)]
)
def test_a_frame_that_no_writer_of_ours_made_is_refused(names, index):
    body = names + struct.pack("<Iqdd", index, 0, 0, 0)
    header = struct.pack("<III", len(names), 28, zlib.crc32(body))
    Path("forged").write_bytes(b"rlkernel-journal-1\n" + header + body)
    with pytest.raises(InputError, match="not a metric journal"):
        JournalReader("forged").read()
