"""A search model with its settings."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Union

from numpy.typing import ArrayLike

from ._options import Coordinates, Path


class Model:
    """One component of the crystal, as the command line's --model gives it.

    Parameters
    ----------
    source : path or gemmi.Structure
    copies : in the asymmetric unit; by default, as many as the data support
    identity : of its sequence with the crystal's, from 0 to 1
    rms : its expected error in angstroms, in place of the estimate from `identity`
    b : what its B column holds; by default, judged by the values
    chain : a chain to keep, or several
    residues : the first and last to keep, as (10, 200) or "10-200"; or a list of such ranges
    pae : predicted aligned errors, as a path, the loaded JSON or a square array
    alternatives : other models of the same component, each with its own `chain`, `residues` and `pae`
    **settings : any other setting of --model
    """

    def __init__(
        self,
        source: Coordinates,
        *,
        copies: int | Literal["auto"] | None = None,
        identity: float | None = None,
        rms: float | None = None,
        b: Literal["plddt", "rmsd", "b"] | None = None,
        chain: str | Sequence[str] | None = None,
        residues: str | tuple[int, int] | Sequence[str | tuple[int, int]] | None = None,
        pae: Path | Mapping[str, Any] | Sequence[Mapping[str, Any]] | ArrayLike | None = None,
        alternatives: Sequence[Union[Coordinates, "Model"]] = (),
        **settings: str | float,
    ) -> None:
        self.source = source
        self.copies = copies
        self.identity = identity
        self.rms = rms
        self.b = b
        self.chain = chain
        self.residues = residues
        self.pae = pae
        vars(self).update(settings)
        self.alternatives = alternatives

    def __repr__(self) -> str:
        words = [repr(self.source), *(f"{key}={value!r}" for key, value in settings_of(self).items())]
        if self.alternatives:
            words.append(f"alternatives={self.alternatives!r}")
        return f"sixfold.Model({', '.join(words)})"


def settings_of(model: Model) -> dict[str, Any]:
    return {
        key: value
        for key, value in vars(model).items()
        if value is not None and key not in ("source", "alternatives")
    }
