"""The names of each released package are still there. As a script, this prints those of the present one."""

import inspect
import json
import typing
from pathlib import Path

import pytest

import sixfold

RELEASES = sorted((Path(__file__).parents[1] / "released").iterdir())
PINNED = [release / "python.json" for release in RELEASES if release.name != "0.1"]


def parameters_of(name: str, function: typing.Callable[..., object]) -> set[str]:
    """Like "solve(data)", and also "solve(data at 0)" if it may be given by position."""
    names = set()
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        names.add(f"{name}({parameter.name})")
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
            names.add(f"{name}({parameter.name} at {place})")
        if parameter.default is not parameter.empty:
            names.add(f"{name}({parameter.name} optional)")
    return names


def members_of(name: str, kind: type) -> set[str]:
    names = {f"{name} is a {base.__name__}" for base in kind.__mro__[1:-1]}
    for member in {*vars(kind), *inspect.get_annotations(kind)}:
        if not member.startswith("_"):
            names.add(f"{name}.{member}")
            if inspect.isfunction(method := getattr(kind, member, None)):
                names |= parameters_of(f"{name}.{member}", method)
    return names


def public_names() -> set[str]:
    names = set(sixfold.__all__)
    for name in sixfold.__all__:
        value = getattr(sixfold, name)
        names |= members_of(name, value) if inspect.isclass(value) else parameters_of(name, value)
    return names | parameters_of("Model", sixfold.Model) | parameters_of("Reflections", sixfold.Reflections)


@pytest.mark.parametrize("pinned", PINNED, ids=lambda path: path.parent.name)
def test_every_name_is_still_there(pinned: Path) -> None:
    names = set(json.loads(pinned.read_text(encoding="utf-8")))
    assert "solve(data at 0)" in names
    assert names - public_names() == set()


if __name__ == "__main__":
    print(json.dumps(sorted(public_names()), indent=1))
