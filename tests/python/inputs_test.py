"""Whatever form the inputs take, the answer is the program's."""

import json
import os
import typing
from pathlib import Path
from typing import Any

import gemmi
import numpy as np
import pytest
from crystals import Crystal, findings, output_of, program, script

import sixfold
from sixfold._options import TABLE


def test_arrays_and_a_structure_are_solved_as_files_are(crystal: Crystal, solved: Path) -> None:
    structure = gemmi.read_structure(str(crystal.search))
    before = structure.make_mmcif_document().as_string()
    result = sixfold.solve(sixfold.Reflections(**crystal.arrays()), [structure])
    assert result.verdict == "solved"
    assert findings(result) == findings(solved)
    assert structure.make_mmcif_document().as_string() == before
    assert os.listdir() == []


def test_paths_and_a_prefix_give_the_same_files(crystal: Crystal, validated: Path) -> None:
    result = sixfold.validate(crystal.data, str(crystal.placed), "out/validated")
    assert {".json", ".mtz", "_model.cif", "_report.html"} < set(result.suffixes)
    for suffix in result.suffixes:
        assert Path(f"out/validated{suffix}").read_bytes() == Path(f"{validated}{suffix}").read_bytes(), (
            suffix
        )


@pytest.mark.parametrize("older_gemmi", [False, True])
def test_an_mtz_is_read_as_its_file_is(
    crystal: Crystal, validated: Path, older_gemmi: bool, monkeypatch: pytest.MonkeyPatch
) -> None:
    if older_gemmi:
        monkeypatch.delattr(gemmi.Mtz, "write_to_bytes", raising=False)
    assert findings(sixfold.validate(crystal.mtz(), crystal.placed)) == findings(validated)


def test_the_order_layout_and_types_of_arrays_do_not_matter(crystal: Crystal, validated: Path) -> None:
    arrays = crystal.arrays()
    order = np.random.default_rng(1).permutation(len(arrays["hkl"]))
    data = sixfold.Reflections(
        np.asfortranarray(-arrays["hkl"][order], dtype=float),
        intensity=arrays["intensity"][order].astype(">f8"),
        sigma=arrays["sigma"][order].tolist(),
        free=np.repeat(arrays["free"][order] == 0, 2)[::2],
        cell=arrays["cell"].parameters,
        space_group=4,
    )
    assert findings(sixfold.validate(data, crystal.placed)) == findings(validated)


def test_nan_and_masks_mean_unmeasured(crystal: Crystal) -> None:
    arrays = crystal.arrays()
    rows = np.arange(len(arrays["hkl"]))
    gaps = crystal.arrays(
        intensity=np.where(rows % 10 == 0, np.nan, arrays["intensity"]),
        sigma=np.ma.masked_array(arrays["sigma"], rows % 10 == 1),
    )
    kept = crystal.arrays(
        **{key: arrays[key][rows % 10 > 1] for key in ("hkl", "intensity", "sigma", "free")}
    )
    first, second = (sixfold.validate(sixfold.Reflections(**each), crystal.placed) for each in (gaps, kept))
    assert findings(first) == findings(second)


def test_sigmas_may_be_left_out_as_in_a_file(crystal: Crystal) -> None:
    result = sixfold.validate(sixfold.Reflections(**crystal.arrays(sigma=None)), crystal.placed)
    assert result.verdict == "solved"
    assert "sigma" in " ".join(result.warnings)


def test_amplitudes_and_bijvoet_pairs(crystal: Crystal) -> None:
    arrays = crystal.arrays()
    mates = np.sqrt(np.abs(arrays["intensity"]))[:, None] * [1.01, 0.99]
    data = sixfold.Reflections(**crystal.arrays(intensity=None, amplitude=mates, sigma=0.02 * mates + 1))
    result = sixfold.validate(data, crystal.placed)
    assert result.verdict == "solved"
    assert (result["data"].quantity, result["data"].bijvoet_pairs) == ("amplitude", True)
    assert result.reflections is not None
    assert np.nanmedian(result.reflections["F(+)"] / result.reflections["F(-)"]) == pytest.approx(1.01 / 0.99)


def test_options_mean_what_they_do_on_the_command_line(crystal: Crystal) -> None:
    cell = [round(x, 1) for x in crystal.mtz().cell.parameters]
    program(
        *("validate", crystal.data, "--model", f"{crystal.placed},rms=0.7,b=b", "-o", "p"),
        *("--cell", " ".join(map(str, cell)), "--labels", "IMEAN,SIGIMEAN", "--resolution", "3.5"),
        *("--sequence", crystal.sequence, "--reference", crystal.placed, "--free-from", crystal.data),
    )
    structure = gemmi.read_structure(str(crystal.placed))
    result = sixfold.validate(
        crystal.mtz(),
        sixfold.Model(structure, rms=0.7, b="b"),
        cell=gemmi.UnitCell(*cell),
        labels=["IMEAN", "SIGIMEAN"],
        resolution=3.5,
        sequence="".join(crystal.sequence.read_text().splitlines()[1:]),
        reference=structure,
        free_from=sixfold.Reflections(**crystal.arrays()),
        depth=None,
    )
    assert findings(result) == findings(Path("p"))
    roles = {each.role for each in result["inputs"]}
    assert roles == {"data", "model", "reference", "sequence", "free flags"}


def test_a_models_settings_mean_what_they_do_on_the_command_line(crystal: Crystal) -> None:
    structure = gemmi.read_structure(str(crystal.search))
    chain = structure[0][0]
    errors = np.full((len(chain), len(chain)), 2.0)
    Path("errors.json").write_text(json.dumps({"predicted_aligned_error": errors.tolist()}))
    settings = (
        f"copies=1,chain={chain.name},residues=2-20+25-48,pae=errors.json,or={crystal.search},residues=1-45"
    )
    program("mr", crystal.data, "--model", f"{crystal.search},{settings}", "-o", "p")
    other = sixfold.Model(structure, residues=(1, 45))
    model = sixfold.Model(
        structure, copies=1, chain=[chain.name], residues=[(2, 20), "25-48"], pae=errors, alternatives=[other]
    )
    result, expected = sixfold.solve(crystal.data, model), findings(Path("p"))
    assert (result.verdict, result.llg, result.shells) == ("solved", expected["llg"], expected["shells"])
    assert [each.role for each in result.inputs] == ["data", "model", "pae", "model"]
    assert "residues=1-45" in " ".join(result.inputs[-1].notes)


def test_the_types_list_every_option_and_choice() -> None:
    assert set(sixfold.Options.__annotations__) == set(TABLE)
    assert set(sixfold.HardwareOptions.__annotations__) == {key for key in TABLE if TABLE[key].hardware}
    for keyword, hint in sixfold.Options.__annotations__.items():
        assert f"\n{keyword} : " in str(sixfold.solve.__doc__)
        if typing.get_origin(first := typing.get_args(hint)[0]) is typing.Literal:
            assert set(typing.get_args(first)) == set(TABLE[keyword].value.split("|"))


def test_any_file_name_will_do(crystal: Crystal, validated: Path) -> None:
    name = os.fsdecode(b"-a, b=\xff.pdb")
    Path(name).write_bytes(crystal.placed.read_bytes())
    result = sixfold.validate(crystal.data, sixfold.Model(name, copies="auto"), name + "_out")
    assert result.llg == findings(validated)["llg"]
    assert Path(name + "_out.json").exists()


def test_a_users_file_is_replaced_only_with_overwrite(crystal: Crystal) -> None:
    Path("data.hkl").write_text("precious")
    with pytest.raises(sixfold.InputError, match="data.hkl"):
        sixfold.validate(crystal.mtz(), crystal.placed, "data")
    assert Path("data.hkl").read_text() == "precious"
    assert sixfold.validate(crystal.mtz(), crystal.placed, "data", overwrite=True).verdict == "solved"


def test_gemmi_is_needed_only_for_its_objects(crystal: Crystal) -> None:
    code = """
        result = sixfold.validate(data, model)
        print(result.verdict, len(result.maps), len(result.reflections) > 5, "gemmi" in sys.modules)
    """
    assert output_of(script(code, crystal.data, crystal.placed)) == "solved 2 True False\n"


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"hkl": [[1, 2]]}, "hkl"),
        ({"hkl": np.zeros((0, 3))}, "hkl"),
        ({"hkl": [[1, 2, 3], [1, 2]]}, "hkl"),
        ({"hkl": [[1, 2, 3.5]]}, r"hkl\[0\]"),
        ({"hkl": [[1, 2, np.nan]]}, r"hkl\[0\]"),
        ({"hkl": [[1, 2, 2**32 + 1]]}, r"hkl\[0\]"),
        ({"intensity": [1.0]}, "intensity"),
        ({"intensity": ["1"]}, "intensity"),
        ({"intensity": [1j]}, "intensity"),
        ({"intensity": [1e300]}, "single precision"),
        ({"intensity": None}, "one of"),
        ({"amplitude": [1.0]}, "one of"),
        ({"sigma": 1.0}, "sigma"),
        ({"free": [True]}, "free"),
        ({"cell": [10, 20, 30]}, "cell"),
        ({"cell": "large"}, "cell"),
        ({"cell": [10, 20, np.nan, 90, 90, 90]}, "cell"),
        ({"cell": [10, 20, 30, 170, 170, 170]}, "cell"),
        ({"cell": gemmi.UnitCell()}, "cell"),
        ({"space_group": "Q 7"}, "Q 7"),
        ({"space_group": ""}, "space group"),
        ({"space_group": 0}, "space group"),
        ({"wavelength": "red"}, "wavelength"),
        ({"wavelength": np.nan}, "wavelength"),
    ],
)
def test_bad_arrays_are_refused(crystal: Crystal, changes: dict[str, Any], named: str) -> None:
    with pytest.raises(sixfold.InputError, match=named):
        sixfold.Reflections(**crystal.arrays(**changes))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"data": "far/absent.mtz"}, "far/absent.mtz"),
        ({"data": "a\0b"}, "null"),
        ({"data": np.zeros((5, 5))}, "ndarray"),
        ({"data": None}, "NoneType"),
        ({"data": gemmi.Mtz()}, "data"),
        ({"models": []}, "empty"),
        ({"models": gemmi.Structure()}, "atoms"),
        ({"models": sixfold.Model("m.pdb", identity=35)}, "identity"),
        ({"models": sixfold.Model("m.pdb", colour="red")}, "colour"),
        ({"models": sixfold.Model("m.pdb", chain="A,copies=2")}, "comma"),
        ({"dept": "quick"}, "did you mean depth"),
        ({"depth": "quik"}, "did you mean quick"),
        ({"resolution": float("nan")}, "resolution"),
        ({"overwrite": "no"}, "True or False"),
        ({"fixed": ["a.pdb", "b.pdb"]}, "list"),
        ({"sequence": "absent.fasta"}, "absent.fasta"),
        ({"threads": 0}, "threads"),
        ({"prefix": ""}, "empty"),
        ({"progress": True}, "progress"),
    ],
)
def test_bad_calls_are_refused_in_one_line(crystal: Crystal, changes: dict[str, Any], named: str) -> None:
    arguments: dict[str, Any] = {"data": crystal.data, "models": crystal.search} | changes
    with pytest.raises(ValueError, match=named) as raised:
        sixfold.solve(**arguments)
    assert raised.type is sixfold.InputError
    assert "\n" not in str(raised.value)
    assert os.listdir() == []


def test_values_pass_the_checks_that_files_do(crystal: Crystal) -> None:
    arrays = crystal.arrays()
    with pytest.raises(sixfold.InputError, match="^data: "):
        sixfold.solve(
            sixfold.Reflections(**crystal.arrays(intensity=arrays["sigma"] * np.nan)), crystal.search
        )
    with pytest.raises(sixfold.InputError, match="True marks the test set"):
        sixfold.Reflections(**crystal.arrays(free=arrays["free"] != 0))
    structure = gemmi.read_structure(str(crystal.search))
    with pytest.raises(sixfold.InputError, match="swapped"):
        sixfold.solve(structure, crystal.mtz())  # type: ignore[arg-type]
    structure[0][0][0][0].pos.x = np.nan
    with pytest.raises(sixfold.InputError, match="not a number"):
        sixfold.solve(crystal.data, structure)
