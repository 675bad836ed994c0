"""The `.unmingle` file: float32 arrays in safetensors, under one JSON header with a version and a checksum."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from unmingle import limits
from unmingle.dsp.arrays import Array
from unmingle.errors import UnmingleError
from unmingle.io.paths import PathLike, open_to_read, write_bytes

VERSION = 2  # It adds optional fields to format 1, and changes none.
SUFFIX = ".unmingle"
KEY = "unmingle"  # Of the header, in the safetensors metadata.

Fields = Mapping[str, Array | int | float]


def is_container(path: Path) -> bool:
    """Whether a file is one of these, by its suffix or by the start of its header, which follows an 8-byte length."""
    with open_to_read(path) as file:
        return path.suffix.lower() == SUFFIX or file.read(64)[8:].startswith(b'{"__metadata__":{"unmingle"')


def save(path: PathLike, kind: str, fields: Fields, *, overwrite: bool) -> None:
    """Write arrays and numbers by name. `kind` is a method's name, or "tuned"."""
    arrays = {name: np.ascontiguousarray(value) for name, value in fields.items() if isinstance(value, np.ndarray)}
    numbers = {name: value for name, value in fields.items() if name not in arrays}
    header = {"format": VERSION, "kind": kind, "numbers": numbers, "sha256": digest(fields)}
    write_bytes(path, safetensors.numpy.save(arrays, {KEY: json.dumps(header)}), overwrite=overwrite)


def load(path: Path) -> tuple[str, Fields]:
    """The file's kind, and its fields, all finite."""
    with open_to_read(path, limits.MODEL_BYTES), checking(path), safe_open(path, "numpy") as file:
        header = json.loads(file.metadata()[KEY])
        if type(header["format"]) is int and header["format"] > VERSION:
            raise UnmingleError(f"{path} is from a newer version (format {header['format']}); upgrade unmingle")
        if header["format"] not in range(1, VERSION + 1) or not isinstance(header["kind"], str):
            raise ValueError("its header is not valid")
        arrays, numbers = {name: file.get_tensor(name) for name in file.keys()}, header["numbers"]  # noqa: SIM118
        if not all(array.dtype == np.float32 and np.isfinite(array).all() for array in arrays.values()):
            raise ValueError("it holds arrays that are not finite float32")
        if not all(type(number) in (int, float) and math.isfinite(number) for number in numbers.values()):
            raise ValueError("it holds settings that are not numbers")
        if digest(fields := arrays | numbers) != header["sha256"]:
            raise ValueError("its checksum does not match")
        return header["kind"], fields


@contextmanager
def checking(path: Path) -> Iterator[None]:
    """Within this, any error that a wrong header or array can cause is reported as a damaged file."""
    try:
        yield
    except SafetensorError as error:
        raise UnmingleError(f"{path} is damaged, or is not an unmingle file: its header cannot be read") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise UnmingleError(f"{path} is damaged, or is not an unmingle file: {str(error)[:200]}") from error


def digest(fields: Fields) -> str:
    """The checksum of the fields. docs/model-format.md defines it, and it must never change."""
    total = hashlib.sha256()
    for name, value in sorted(fields.items()):
        is_array = isinstance(value, np.ndarray)
        total.update(json.dumps([name, np.shape(value) if is_array else value]).encode())
        total.update(value.tobytes() if isinstance(value, np.ndarray) else b"")
    return total.hexdigest()
