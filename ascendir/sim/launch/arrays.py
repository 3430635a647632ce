"""Arrays that a user gives or gets: `.npy` files, raw `.bin` files and numpy's own."""

import re
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import cast
from zipfile import is_zipfile

import numpy as np
from numpy.lib.format import MAGIC_PREFIX, read_array
from xdsl.dialects.builtin import BFloat16Type
from xdsl.ir import Attribute

from ascendir.sim.dtypes import dtype_of
from ascendir.sim.launch.request import RequestError
from ascendir.sim.operations.call import Array

SUFFIXES = (".npy", ".bin")

# numpy has no bf16 of its own, so its bits travel as one of these.
_BF16_BITS = (np.dtype(np.uint16), np.dtype("V2"))

_NUMBERS = re.compile(rb"(?=[^0-9]*[0-9])[-+.,0-9eE \t\r\n]*")
_SHORTEST_TEXT = 32
"""Fewer bytes may look like numbers by chance."""


def is_raw(source: object) -> bool:
    """Such a file tells neither a type nor a shape."""
    return isinstance(source, str | PathLike) and Path(cast(str, source)).suffix == ".bin"


def load_array(source: str | PathLike[str] | Array, element: Attribute) -> Array:
    """In the type that it was stored in, but with the bits of a bf16 taken as such."""
    array = _read(Path(source), element) if isinstance(source, str | PathLike) else source
    array = np.ascontiguousarray(
        array, None if array.dtype.isnative else array.dtype.newbyteorder()
    )
    if isinstance(element, BFloat16Type) and array.dtype in _BF16_BITS:
        return array.view(dtype_of(element))
    return array


def as_elements(array: Array, element: Attribute) -> Array:
    dtype = dtype_of(element)
    if isinstance(element, BFloat16Type) and array.dtype == np.float32:
        return array.astype(dtype)
    if array.dtype != dtype:
        raise wrong_dtype(array, element)
    return array


def wrong_dtype(array: Array, element: Attribute) -> RequestError:
    wanted = np.float32 if isinstance(element, BFloat16Type) else dtype_of(element)
    hint = f"convert it with astype('{np.dtype(wanted)}'), or give its bytes in a .bin file"
    if np.dtype(wanted) == np.uint8 and array.dtype.kind == "f":
        hint = "give 8-bit floats as their bits, in an array of uint8 or a .bin file"
    return RequestError(f"the array holds {array.dtype}, but the buffer holds {element}: {hint}")


def portable(array: Array) -> Array:
    """The same values in a type that numpy reads back by itself."""
    return array if array.dtype.isbuiltin != 2 else array.astype(np.float32)


def _other_format(data: bytes) -> str | None:
    """What a file holds, if not bare elements, and what to do."""
    raw = "write the elements with numpy's tofile"
    if data.startswith(MAGIC_PREFIX):
        return f"a .npy file, whose header would be taken for data: rename it to .npy, or {raw}"
    if data.startswith(b"PK\3\4") and is_zipfile(BytesIO(data)):
        return f"a zip archive, as from torch.save or numpy.savez: {raw}"
    if data.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not the data: fetch that with git lfs pull"
    if data.endswith(b"\n") and len(data) >= _SHORTEST_TEXT and _NUMBERS.fullmatch(data):
        return f"text, as from numpy.savetxt: {raw}"
    return None


def _read(path: Path, element: Attribute) -> Array:
    if path.suffix not in SUFFIXES:
        raise RequestError(f"'{path}' is no .npy or .bin file: give raw bytes the suffix .bin")
    try:
        with path.open("rb") as file:
            if path.suffix == ".npy":
                return read_array(file, allow_pickle=False)
            data = file.read()
    except OSError as error:
        raise RequestError(f"cannot read '{path}': {error.strerror or error}") from None
    except (ValueError, MemoryError) as error:
        raise RequestError(f"cannot read '{path}': {error}; write it with numpy.save") from None
    if cause := _other_format(data):
        raise RequestError(f"'{path}' is {cause}")
    dtype = dtype_of(element)
    if dtype == np.bool_ and data.translate(None, b"\0\1"):
        raise RequestError(
            f"'{path}' has bytes other than 0 and 1, which no {element} holds: write it as bool"
        )
    if len(data) % dtype.itemsize:
        raise RequestError(
            f"'{path}' has {len(data)} bytes, which is no whole number of {element}: "
            "write it in the buffer's type"
        )
    return np.frombuffer(data, dtype)
