"""A hash of a job's input and settings, by which its outputs are recognised later."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np

from unmingle.audio import Audio
from unmingle.io.paths import open_to_read


def digest(value: object) -> str:
    """Equal for equal values, in any process. A `Path` stands for the content of its file."""
    if isinstance(value, Path):
        with open_to_read(value) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if isinstance(value, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    if isinstance(value, Audio):
        value = [value.samples, value.rate]
    elif is_dataclass(value):
        value = [getattr(value, each.name) for each in fields(value)]
    elif isinstance(value, Mapping):
        value = sorted(value.items())
    text = " ".join(map(digest, value)) if isinstance(value, list | tuple) else ascii(value)
    return hashlib.sha256(text.encode()).hexdigest()
