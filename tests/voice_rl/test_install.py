import importlib.metadata
import re
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

import rlkernel
from rlkernel_voice_rl.rewards.same_speaker import SameSpeaker
from tests.support import ROOT

PROJECT = tomllib.loads((ROOT / "plugins/voice_rl/pyproject.toml").read_text("utf-8"))["project"]


def compiled_locally(extra):
    """The packages that an install needs whose wheel has a tag that PyPI does not accept."""
    waiting = [*map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"][extra])]
    seen, compiled = set(), set()
    while waiting:
        if (needed := waiting.pop()) in seen:
            continue
        seen.add(needed)
        package = importlib.metadata.distribution(needed.name)
        if re.search(r"Tag: .*-linux_", package.read_text("WHEEL") or ""):
            compiled.add(needed.name)
        for each in map(Requirement, package.requires or ()):
            extras = ["", *needed.extras]
            if not each.marker or any(each.marker.evaluate({"extra": name}) for name in extras):
                waiting.append(each)
    return compiled


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a local wheel has the usual tag")
def test_only_the_extras_pesq_and_speaker_need_a_compiler():
    assert compiled_locally("piper") == set()
    assert compiled_locally("pesq") == {"pesq"}
    assert compiled_locally("speaker") == {"webrtcvad"}


def test_same_speaker_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "resemblyzer", None)
    with pytest.raises(rlkernel.InputError, match="the extra `speaker`"):
        SameSpeaker()
