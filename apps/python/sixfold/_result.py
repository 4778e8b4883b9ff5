"""What a job found."""

from __future__ import annotations

import html
import json
from collections.abc import Iterator, KeysView
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core

if TYPE_CHECKING:
    import gemmi


class Record(dict[str, Any]):
    """An object of PREFIX.json, whose keys are attributes too."""

    def __getattr__(self, key: str) -> Any:  # noqa: ANN401
        try:
            return self[key]
        except KeyError:
            raise AttributeError(f"no key {key!r}; there are {', '.join(self)}") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]


class _Copied:
    """All that an answer of the library can give, in a form that pickles."""

    def __init__(self, answer: _core.Answer | _Copied) -> None:
        self.json: str = answer.json
        self._files = {suffix: answer.file(suffix) for suffix in answer.suffixes()}
        self._tables = {
            suffix: answer.reflections(suffix) for suffix in self._files if suffix.endswith(".mtz")
        }
        self._maps = answer.maps()

    def suffixes(self) -> list[str]:
        return list(self._files)

    def file(self, suffix: str) -> bytes:
        return self._files[suffix]

    def reflections(self, suffix: str) -> tuple[NDArray[np.int32], list[_core._Column], float]:
        hkl, columns, wavelength = self._tables[suffix]
        return hkl.copy(), [(label, kind, values.copy()) for label, kind, values in columns], wavelength

    def maps(self) -> dict[str, NDArray[np.float32]]:
        return {name: values.copy(order="F") for name, values in self._maps.items()}


class Result:
    """What a job found.

    Every key of PREFIX.json is an attribute and an item: `result.llg`, `result["blobs"]`, `dict(result)`.
    `r_work`, `r_free`, `structure` and `reflections` are of the models placed as rigid bodies; the names with
    `refined` are of the refined model. Each is None where there is none. Models, reflections and maps are
    made when they are first asked for, and hold what the output files would.
    """

    verdict: Literal["solved", "partial", "uncertain", "no_solution"]
    reason: str
    next_step: str | None
    route: str | None
    space_group: str
    cell: list[float]
    reindex: str
    llg: float | None
    tfz: float | None
    r_work: float | None
    r_free: float | None
    time_limit_reached: bool
    copies: list[Record]
    alternatives: list[Record]
    blobs: list[Record]
    anomalous_peaks: list[Record]
    refined: Record | None
    twin: Record | None
    higher_symmetry: str | None
    pseudo_symmetry: Record | None
    subgroups: Record | None
    data: Record | None
    warnings: list[str]
    format: int
    version: str
    route_reason: str | None
    expected_llg: float | None
    cross_validated_llg: float | None
    llg_d_min: float | None
    solvent_share: float | None
    search_models: list[Record]
    chain_fits: list[Record]
    shells: list[Record]
    scaling: Record | None
    proof: Record | None
    null_distribution: Record | None
    steps: list[Record]
    inputs: list[Record]

    def __init__(self, answer: _core.Answer | _Copied) -> None:
        self._answer = answer
        self._record: Record = json.loads(answer.json, object_hook=Record)
        vars(self).update({key: value for key, value in self._record.items() if not hasattr(Result, key)})

    def __getitem__(self, key: str) -> Any:  # noqa: ANN401
        return self._record[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._record)

    def keys(self) -> KeysView[str]:
        """Those of PREFIX.json."""
        return self._record.keys()

    def __reduce__(self) -> tuple[type[Result], tuple[_Copied]]:
        return Result, (_Copied(self._answer),)

    @property
    def json(self) -> str:
        """The text of PREFIX.json."""
        return self._answer.json

    @property
    def refined_r_work(self) -> float | None:
        """R-work after refinement."""
        return None if self.refined is None else self.refined.get("r_work")

    @property
    def refined_r_free(self) -> float | None:
        """R-free after refinement."""
        return None if self.refined is None else self.refined.get("r_free")

    @property
    def suffixes(self) -> list[str]:
        """Of the output files that `file` can give."""
        return self._answer.suffixes()

    def file(self, suffix: str) -> bytes:
        """The content of an output file, such as "_model.pdb" or "_report.html", with or without a prefix."""
        if suffix not in self.suffixes:
            raise KeyError(f"no file {suffix!r}; there are {', '.join(self.suffixes)}")
        return self._answer.file(suffix)

    @cached_property
    def structure(self) -> gemmi.Structure | None:
        """The placed model, as in PREFIX_model.cif."""
        return self._structure("_model.cif")

    @cached_property
    def refined_structure(self) -> gemmi.Structure | None:
        """The refined model, as in PREFIX_refined.cif."""
        return self._structure("_refined.cif")

    @cached_property
    def sure_structure(self) -> gemmi.Structure | None:
        """With the verdict `partial`, what is believed of the model, ready for `fixed=`."""
        return self._structure("_sure.cif")

    @cached_property
    def reflections(self) -> dict[str, NDArray[Any]] | None:
        """The columns of PREFIX.mtz by their labels, and the (n, 3) indices under "hkl"."""
        return self._arrays(".mtz")

    @cached_property
    def refined_reflections(self) -> dict[str, NDArray[Any]] | None:
        """The same, of PREFIX_refined.mtz."""
        return self._arrays("_refined.mtz")

    @cached_property
    def mtz(self) -> gemmi.Mtz | None:
        """The columns of PREFIX.mtz."""
        return self._mtz(".mtz")

    @cached_property
    def refined_mtz(self) -> gemmi.Mtz | None:
        """The columns of PREFIX_refined.mtz."""
        return self._mtz("_refined.mtz")

    @cached_property
    def maps(self) -> dict[str, NDArray[np.float32]]:
        """ "2fofc" and "fofc", of the refined model if there is one; empty if nothing was placed.

        Each covers the cell: `map[u, v, w]` is at the fractional coordinates (u, v, w) / map.shape.
        """
        return self._answer.maps()

    def grid(self, name: Literal["2fofc", "fofc"] = "2fofc") -> gemmi.FloatGrid:
        """One of `maps`, with its cell and space group."""
        import gemmi

        return gemmi.FloatGrid(
            self.maps[name], gemmi.UnitCell(*self.cell), gemmi.SpaceGroup(self.space_group)
        )

    def _structure(self, suffix: str) -> gemmi.Structure | None:
        if suffix not in self.suffixes:
            return None
        import gemmi

        structure = gemmi.make_structure_from_block(gemmi.cif.read_string(self.file(suffix).decode())[0])
        structure.merge_chain_parts()
        return structure

    def _arrays(self, suffix: str) -> dict[str, NDArray[Any]] | None:
        if suffix not in self.suffixes:
            return None
        hkl, columns, _ = self._answer.reflections(suffix)
        return {"hkl": hkl, **{label: values for label, _, values in columns}}

    def _mtz(self, suffix: str) -> gemmi.Mtz | None:
        if suffix not in self.suffixes:
            return None
        import gemmi

        hkl, columns, wavelength = self._answer.reflections(suffix)
        mtz = gemmi.Mtz(with_base=True)
        mtz.title = f"sixfold verdict: {self.verdict}"
        mtz.spacegroup = gemmi.SpaceGroup(self.space_group)
        mtz.add_dataset("sixfold").wavelength = wavelength
        mtz.set_cell_for_all(gemmi.UnitCell(*self.cell))
        for label, kind, _ in columns:
            mtz.add_column(label, kind)
        mtz.set_data(np.column_stack([hkl.astype(np.float32), *(values for _, _, values in columns)]))
        mtz.sort_order = [1, 2, 3, 0, 0]
        mtz.update_reso()
        return mtz

    def _figures(self) -> dict[str, str]:
        numbers = {
            "LLG": (self.llg, 0),
            "TFZ": (self.tfz, 1),
            "R-work": (self.r_work, 3),
            "R-free": (self.r_free, 3),
            "Refined R-work": (self.refined_r_work, 3),
            "Refined R-free": (self.refined_r_free, 3),
        }
        return {name: f"{value:.{places}f}" for name, (value, places) in numbers.items() if value is not None}

    def __repr__(self) -> str:
        figures = "".join(f", {name} {value}" for name, value in self._figures().items())
        return f"<sixfold.Result: {self.verdict} in {self.space_group}{figures}>"

    def _repr_html_(self) -> str:
        rows = [
            ("Verdict", self.verdict.replace("_", " ")),
            ("Reason", self.reason),
            ("Space group", self.space_group),
            ("Cell", " ".join(f"{value:.2f}" for value in self.cell or ())),
            *self._figures().items(),
            *((f"Copy {number}", copy.model) for number, copy in enumerate(self.copies, 1)),
            *(("Blob", f"{blob.volume:.0f} Å³, near {blob.nearest_residue}") for blob in self.blobs[:3]),
            *(("Warning", warning) for warning in self.warnings),
            ("Next step", self.next_step),
        ]
        left = ' style="text-align: left"'
        body = "".join(
            f"<tr><th{left}>{name}</th><td{left}>{html.escape(text)}</td></tr>" for name, text in rows if text
        )
        # The classes keep MathJax from typesetting what lies between two dollar signs in a name.
        return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'
