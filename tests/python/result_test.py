"""A result holds what the program's files do, as gemmi reads them."""

import gc
import json
import pickle
from html.parser import HTMLParser
from pathlib import Path

import gemmi
import numpy as np
import pytest
from crystals import Crystal, program

import sixfold


@pytest.fixture(scope="module")
def prefix(crystal: Crystal) -> Path:
    program("refine", crystal.data, "--model", crystal.placed, "-o", crystal.folder / "refined")
    return crystal.folder / "refined"


@pytest.fixture(scope="module")
def result(crystal: Crystal) -> sixfold.Result:
    return sixfold.refine(crystal.data, crystal.placed)


def test_every_key_is_an_item_and_an_attribute(result: sixfold.Result, prefix: Path) -> None:
    expected = json.loads(Path(f"{prefix}.json").read_text())
    assert dict(result) == expected == {key: getattr(result, key) for key in expected}
    assert set(sixfold.Result.__annotations__) == set(result) == set(expected)
    assert result.refined_r_free == expected["refined"]["r_free"] < expected["r_free"]
    assert result.copies[0].llg == expected["copies"][0]["llg"]
    assert not hasattr(result.copies[0], "colour")


def test_structures(result: sixfold.Result, prefix: Path) -> None:
    for structure, suffix in ((result.structure, "_model.cif"), (result.refined_structure, "_refined.cif")):
        assert isinstance(structure, gemmi.Structure)
        assert structure.make_pdb_string() == gemmi.read_structure(f"{prefix}{suffix}").make_pdb_string()


def test_reflections(result: sixfold.Result, prefix: Path) -> None:
    for arrays, mtz, suffix in (
        (result.reflections, result.mtz, ".mtz"),
        (result.refined_reflections, result.refined_mtz, "_refined.mtz"),
    ):
        written = gemmi.read_mtz_file(f"{prefix}{suffix}")
        assert arrays is not None and mtz is not None
        assert list(arrays) == ["hkl", *written.column_labels()[3:]]
        np.testing.assert_array_equal(np.column_stack(list(arrays.values())), written.array)
        np.testing.assert_array_equal(mtz.array, written.array)
        assert [(c.label, c.type) for c in mtz.columns] == [(c.label, c.type) for c in written.columns]
        assert (mtz.cell, mtz.spacegroup) == (written.cell, written.spacegroup)


def test_maps(result: sixfold.Result, prefix: Path) -> None:
    assert list(result.maps) == ["2fofc", "fofc"]
    for name, values in result.maps.items():
        np.testing.assert_array_equal(values, gemmi.read_ccp4_map(f"{prefix}_{name}.ccp4").grid.array)
    assert result.structure is not None
    grid = result.grid()
    at_atoms = [grid.interpolate_value(site.atom.pos) for site in result.structure[0].all()]
    assert np.mean(at_atoms) > 1.5 * result.maps["2fofc"].std()


def test_arrays_outlive_their_result(crystal: Crystal, validated: Path) -> None:
    values = sixfold.validate(crystal.data, crystal.placed).maps["fofc"]
    gc.collect()
    sixfold.validate(crystal.data, crystal.placed, resolution=5)
    np.testing.assert_array_equal(values, gemmi.read_ccp4_map(f"{validated}_fofc.ccp4").grid.array)


def test_it_pickles(result: sixfold.Result, prefix: Path) -> None:
    copy = pickle.loads(pickle.dumps(result))
    assert dict(copy) == dict(result)
    assert copy.file("_refined.pdb") == Path(f"{prefix}_refined.pdb").read_bytes()
    np.testing.assert_equal((copy.maps, copy.reflections), (result.maps, result.reflections))


def test_no_solution_is_a_result(crystal: Crystal, hopeless: Crystal) -> None:
    result = sixfold.validate(crystal.data, hopeless.placed)
    assert result.verdict == "no_solution"
    assert (result.structure, result.reflections, result.refined_r_free, result.maps) == (
        None,
        None,
        None,
        {},
    )
    assert "no_solution" in repr(result) and "no solution" in result._repr_html_()
    with pytest.raises(KeyError):
        result.file("_model.cif")


def test_names_stay_text_in_a_notebook(crystal: Crystal) -> None:
    class Page(HTMLParser):
        tags: set[str] = set()
        text = ""

        def handle_starttag(self, tag: str, attrs: object) -> None:
            self.tags.add(tag)

        def handle_data(self, data: str) -> None:
            self.text += data

    structure = gemmi.read_structure(str(crystal.placed))
    structure.name = "<img src=x onerror=alert(1)> &amp; 'é'"
    page = Page()
    page.feed(sixfold.run(crystal.data, structure, refine="none")._repr_html_())
    assert page.tags == {"table", "tr", "th", "td"}
    assert structure.name in page.text and "solved" in page.text
