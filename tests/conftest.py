import sys
import textwrap

import hypothesis
import pytest

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """Lay out a one-module package as pip would, and return the folder that holds it."""
    site = tmp_path_factory.mktemp("site")
    monkeypatch.syspath_prepend(site)

    def install(name, source, entry_points):
        (site / f"{name}.py").write_text(textwrap.dedent(source))
        metadata = site / f"{name}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(textwrap.dedent(entry_points))
        monkeypatch.syspath_prepend(site)  # Again, for the import caches that it clears.
        return site

    yield install
    for module in site.glob("*.py"):  # Another test may install one of the same name.
        sys.modules.pop(module.stem, None)
