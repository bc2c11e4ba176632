"""Reading a pickled dict of lists and byte arrays, as CIFAR's files are, without running code.

A pickle is a program that may call any function it names. Here it may name only the few that
describe a NumPy array, and even those are not called: their arguments are noted, and the array is
made afterwards from bytes that are really in the file.
"""

import io
import pickle
import pickletools
from pathlib import Path
from typing import Any

import numpy as np

from minigrad.vision.readers.files import DataError

SIZE_LIMIT = 256 * 1024**2  # bytes; CIFAR-10's files have 31 million
TUPLE_LIMIT = 64  # an array needs six, and hashing thousands nested in one another would crash

ALLOWED = {
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.core.numeric._frombuffer",
    "numpy._core.numeric._frombuffer",
    "numpy.ndarray",
    "numpy.dtype",
    "_codecs.encode",
}


class _Call:
    """A call that the pickle asked for, written down and not made."""

    state: Any = None

    def __init__(self, function: str, *arguments: Any) -> None:
        self.function = function
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if f"{module}.{name}" not in ALLOWED:
            raise ValueError(f"it asks to run {module}.{name}, which is not allowed")
        return lambda *arguments: _Call(name, *arguments)


def read_pickled_dict(path: Path) -> dict[str, Any]:
    """The dict in a pickle from Python 2 or 3, with text keys. Its arrays must be of bytes."""
    if path.stat().st_size > SIZE_LIMIT:
        raise DataError(f"{path}: too large for a CIFAR file; the limit is {SIZE_LIMIT:,} bytes")
    content = path.read_bytes()
    try:
        _check_instructions(content)
        entries = _Unpickler(io.BytesIO(content), encoding="bytes").load()
        return {as_text(key): _resolve(value) for key, value in entries.items()}
    except Exception as error:  # a damaged pickle can raise nearly any kind
        raise DataError(f"{path}: cut short, damaged or not a CIFAR file ({error})") from None


def as_text(name: Any) -> str:
    """Python 2's strings arrive as bytes."""
    return name if isinstance(name, str) else _resolve(name).decode("latin-1")


def _check_instructions(content: bytes) -> None:
    """Read the pickle through without acting on it, so that a false length allocates nothing."""
    tuples = 0
    for instruction, argument, _ in pickletools.genops(content):
        tuples += instruction.name.startswith("TUPLE")
        if tuples > TUPLE_LIMIT:
            raise ValueError(f"it holds more than {TUPLE_LIMIT} tuples")
        if instruction.name.endswith(("PUT", "FRAME")) and (argument or 0) > len(content):
            raise ValueError(f"it claims a size of {argument:,}, in {len(content):,} bytes")


def _resolve(value: Any) -> Any:
    """The bytes or the array that a noted call stands for."""
    match value:
        case _Call(function="encode", arguments=(str(text), "latin1")):
            return text.encode("latin-1")
        case _Call(function="_reconstruct", state=(_, shape, dtype, by_columns, raw)):
            return _byte_array(_resolve(raw), dtype, shape, "F" if by_columns else "C")
        case _Call(function="_frombuffer", arguments=(raw, dtype, shape, order)):
            return _byte_array(raw, dtype, shape, order)
        case _Call():
            raise ValueError(f"it uses {value.function} in an unknown way")
    return value


def _byte_array(raw: bytes, dtype: _Call, shape: tuple[int, ...], order: Any) -> np.ndarray:
    if as_text(dtype.arguments[0]) != "u1":
        raise ValueError(f"it holds an array of {as_text(dtype.arguments[0])}, not of bytes")
    return np.frombuffer(raw, np.uint8).reshape(shape, order=order)
