"""One small crystal, and what the program makes of it."""

from pathlib import Path

import pytest
from crystals import Crystal, program


@pytest.fixture(scope="session")
def crystal(tmp_path_factory: pytest.TempPathFactory) -> Crystal:
    return Crystal(tmp_path_factory.mktemp("crystal"), "--ligand")


@pytest.fixture(scope="session")
def hopeless(tmp_path_factory: pytest.TempPathFactory) -> Crystal:
    """Its full search lasts until it is stopped."""
    return Crystal(tmp_path_factory.mktemp("hopeless"), "--unrelated", "--space-group=P 21 21 21")


@pytest.fixture(scope="session")
def solved(crystal: Crystal) -> Path:
    """The prefix of the program's search."""
    program("mr", crystal.data, "--model", crystal.search, "-o", crystal.folder / "solved")
    return crystal.folder / "solved"


@pytest.fixture(scope="session")
def validated(crystal: Crystal) -> Path:
    program("validate", crystal.data, "--model", crystal.placed, "-o", crystal.folder / "validated")
    return crystal.folder / "validated"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
