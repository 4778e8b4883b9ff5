"""Runs the `python` blocks of each page of the manual, in order, as a reader would."""

import re
import shutil
from pathlib import Path
from typing import Any

import pytest
from crystals import ROOT, Crystal

import sixfold


def examples_in(page: Path) -> str:
    return "".join(re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))


PAGES = [page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))) if examples_in(page)]


def test_the_manual_has_examples() -> None:
    assert ROOT / "docs/python.md" in PAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(crystal: Crystal, page: Path) -> None:
    Path("soaks").mkdir()
    for source, name in (
        (crystal.data, "data.mtz"),
        (crystal.data, "soaks/x1.mtz"),
        (crystal.search, "search.pdb"),
        (crystal.placed, "apo.pdb"),
    ):
        shutil.copy(source, name)
    names: dict[str, Any] = {}
    try:
        exec(examples_in(page), names)
    finally:
        sixfold.configure()
    assert names["result"].verdict == "solved"
