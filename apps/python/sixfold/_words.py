"""A call's arguments as the words of a command line, and the files in memory that those words name.

gemmi's objects are known by their methods, and cross as MTZ and mmCIF, so any build of gemmi will do.
"""

import difflib
import itertools
import json
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._errors import InputError, blaming
from ._model import Model, settings_of
from ._options import TABLE
from ._reflections import Reflections, mtz_content, symbol_of


def encoded(name: str, word: object) -> bytes:
    with blaming(name):
        encoding = os.fsencode(word if isinstance(word, bytes | os.PathLike) else str(word))
    if b"\0" in encoding:
        raise InputError(f"{name} holds a null character")
    return encoding


def path_of(name: str, path: object, others: str = "") -> bytes:
    if not _is_path(path):
        raise InputError(f"{name} is of the type {type(path).__name__}; give a path{others}")
    return encoded(name, path)


def _is_path(value: object) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _items_of(value: object) -> list[object]:
    many = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)
    return list(value) if many else [value]  # type: ignore[call-overload]


def _is_sequence_text(text: str) -> bool:
    looks_so = "\n" in text or text.startswith(">") or re.fullmatch(r"[A-Z][A-Z :*]+|[A-Za-z]{30,}", text)
    return bool(looks_so) and not os.path.exists(text)


def _mtz_content(mtz: Any) -> bytes:  # noqa: ANN401
    if hasattr(mtz, "write_to_bytes"):
        return bytes(mtz.write_to_bytes())
    # Older releases of gemmi write only to a path. This one leads to memory.
    with open(_core.open_memory_file(), "rb") as memory:
        mtz.write_to_file(f"/proc/self/fd/{memory.fileno()}")
        return memory.read()


def _mmcif_content(structure: Any) -> bytes:  # noqa: ANN401
    copy = structure.clone()
    copy.setup_entities()  # mmCIF needs them, and a structure from a PDB file has none.
    return str(copy.make_mmcif_document().as_string()).encode()


class Words:
    def __init__(self) -> None:
        self.job: list[bytes] = []
        self.hardware: dict[bytes, bytes] = {}
        self.files: dict[bytes, bytes] = {}

    def add_options(self, options: Mapping[str, object]) -> None:
        for keyword, value in options.items():
            if keyword not in TABLE:
                nearest = difflib.get_close_matches(keyword, TABLE, n=1)
                hint = f"did you mean {nearest[0]}?" if nearest else "see help(sixfold.solve)"
                raise InputError(f"unknown option {keyword!r}; {hint}")
            if value is None:
                continue
            option = TABLE[keyword]
            name = option.name.encode()
            if not option.value:
                if not isinstance(value, bool | np.bool_):
                    raise InputError(f"{keyword} is of the type {type(value).__name__}; give True or False")
                self.job += [name] if value else []
            elif option.hardware:
                self.hardware[name] = _plain_value(keyword, value)
            elif option.value.startswith("FILE"):
                self.job += [word for path in self._paths(keyword, value) for word in (name, path)]
            else:
                self.job += [name, _plain_value(keyword, value)]

    def add_models(self, models: object) -> None:
        if not _items_of(models):
            raise InputError("models is empty; give at least one")
        for model in _items_of(models):
            self.job += [b"--model", self._model(model)]

    def input(self, name: str, source: Any) -> bytes:  # noqa: ANN401
        """The path of reflections or coordinates, which are held in memory if they have none."""
        if isinstance(source, Reflections):
            return self._hold(name, mtz_content(source))
        if hasattr(source, "column_labels"):
            with blaming(name):
                return self._hold(name, _mtz_content(source))
        if hasattr(source, "make_mmcif_document"):
            with blaming(name):
                return self._hold(source.name or name, _mmcif_content(source))
        is_data = name in ("data", "free_from")
        return path_of(name, source, ", Reflections or a gemmi.Mtz" if is_data else " or a gemmi.Structure")

    def _hold(self, name: str, content: bytes) -> bytes:
        """Results call it by the path's last part."""
        name = re.sub(r"[/,\0]|^\.+$", "_", name)
        names = (name if number == 1 else f"{name}-{number}" for number in itertools.count(1))
        path = next(
            path for path in (f"<memory>/{each}".encode() for each in names) if path not in self.files
        )
        self.files[path] = content
        return path

    def _paths(self, keyword: str, value: object) -> list[bytes]:
        if keyword == "restraints":
            return [path_of(keyword, item) for item in _items_of(value)]
        if keyword == "sequence":
            return [self._sequence(item) for item in _items_of(value)]
        return [self.input(keyword, value)]

    def _sequence(self, sequence: object) -> bytes:
        if isinstance(sequence, str) and _is_sequence_text(sequence):
            return self._hold("sequence", encoded("sequence", sequence))
        return path_of("sequence", sequence, ", or its text")

    def _model(self, model: object) -> bytes:
        if not isinstance(model, Model):
            return self.input("model", model)
        parts = [self.input("model", model.source)]
        parts += [
            b"%b=%b" % (key.encode(), self._setting(key, value)) for key, value in settings_of(model).items()
        ]
        parts += [b"or=" + self._model(other) for other in _items_of(model.alternatives)]
        return b",".join(parts)

    def _setting(self, key: str, value: object) -> bytes:
        if key == "pae":
            return encoded(key, value) if _is_path(value) else self._hold(key, _pae_content(value))
        items = _residue_ranges(value) if key == "residues" else _items_of(value)
        text = b"+".join(encoded(key, item) for item in items)
        if not text or b"," in text or b"/" in text:
            raise InputError(f"{key}: {value!r} is empty, or holds a comma or a slash")
        return text


def _residue_ranges(residues: object) -> list[object]:
    ranges = _items_of(residues)
    if all(isinstance(item, int | np.integer) for item in ranges):
        ranges = [ranges]
    return ["-".join(map(str, _items_of(ends))) for ends in ranges]


def _pae_content(pae: Any) -> bytes:  # noqa: ANN401
    with blaming("pae"):
        if not any(isinstance(item, Mapping) for item in _items_of(pae)[:1]):
            pae = {"predicted_aligned_error": np.asarray(pae, dtype=float)}
        return json.dumps(pae, default=lambda array: np.asarray(array, dtype=float).tolist()).encode()


def _plain_value(keyword: str, value: object) -> bytes:
    if keyword == "space_group":
        value = symbol_of(value)
    elif keyword == "cell":
        value = getattr(value, "parameters", value)
    return b",".join(encoded(keyword, item) for item in _items_of(value))
