"""Named arrays to and from the bytes of a safetensors file.

The file is 8 bytes that give the header's length, a JSON header that gives each array's dtype,
shape and place, and then the arrays' bytes. Writing goes straight from the tensors' memory. Reading
is validated by the safetensors library, after checks here that say what a wrong file is.
"""

import json
import os
from typing import IO, Any

import numpy as np

METADATA_KEY = "minigrad"
HEADER_LIMIT = 100_000_000  # bytes; the format's own limit
CHUNK = 1 << 24

DTYPES = {
    "BOOL": "bool",
    "U8": "uint8",
    "U16": "uint16",
    "U32": "uint32",
    "U64": "uint64",
    "I8": "int8",
    "I16": "int16",
    "I32": "int32",
    "I64": "int64",
    "BF16": "bfloat16",
    "F16": "float16",
    "F32": "float32",
    "F64": "float64",
}
CODES = {name: code for code, name in DTYPES.items()}

# How files that are mistaken for checkpoints begin.
FOREIGN_FILES = {
    b"PK\x03\x04": "a zip archive, such as a NumPy .npz or a Keras model",
    b"\x1f\x8b": "gzipped; unpack it first",
    b"\x93NUMPY": "a NumPy .npy file; read it with numpy.load",
    b"\x89HDF": "an HDF5 file, such as a Keras model",
    b"\x89PNG": "a PNG picture",
    b"\xff\xd8\xff": "a JPEG picture",
    b"version https://git-lfs": "a Git LFS pointer; fetch the real file with `git lfs pull`",
    b"<": "a web page, which a failed download may have left",
}


def pack(arrays: dict[str, np.ndarray], description: str) -> list[Any]:
    """The pieces of a file that holds `arrays`, with `description` in its metadata."""
    header: dict[str, Any] = {"__metadata__": {METADATA_KEY: description}}
    pieces, end = [], 0
    # With the widest types first, each array starts at a multiple of its element's size.
    for name, array in sorted(arrays.items(), key=lambda pair: -pair[1].itemsize):
        span = [end, end := end + array.nbytes]
        header[name] = {
            "dtype": CODES[array.dtype.name],
            "shape": array.shape,
            "data_offsets": span,
        }
        pieces.append(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > HEADER_LIMIT:
        raise ValueError(
            f"cannot save: the names and plain values need {len(text):,} bytes, and a safetensors "
            f"header may hold {HEADER_LIMIT:,}; keep long lists of numbers as tensors"
        )
    return [len(text).to_bytes(8, "little") + text, *pieces]


def unpack(file: IO[bytes], name: str) -> tuple[dict[str, np.ndarray], str | None]:
    """A file's arrays, and its description if it has one. A ValueError says what is wrong."""
    import safetensors

    start = _read(file, 9)
    header_size = int.from_bytes(start[:8], "little")
    if start[8:] != b"{" or not 0 < header_size <= HEADER_LIMIT:
        raise ValueError(_identify(start + _read(file, 512), name))
    head = start + _read_all_of(file, header_size - 1, "its header")
    try:
        header = json.loads(head[8:].decode())
        metadata = header.pop("__metadata__", None) or {}
        description = metadata.get(METADATA_KEY)
        data_size = max((int(entry["data_offsets"][1]) for entry in header.values()), default=0)
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise ValueError("its header is damaged: it is not a JSON table of tensors") from None
    try:
        entries = dict(safetensors.deserialize(head + _read_all_of(file, data_size, "its tensors")))
    except safetensors.SafetensorError as error:
        raise ValueError(f"its header does not fit its tensors ({error})") from None
    return {key: _as_array(key, entries[key]) for key in header}, description


def _read(file: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes, in chunks: `file.read(size)` would allocate whatever a header claims."""
    chunks = []
    while size > 0 and (chunk := file.read(min(size, CHUNK))):
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


def _read_all_of(file: IO[bytes], size: int, part: str) -> bytes:
    content = _read(file, size)
    if len(content) < size:
        raise ValueError(
            f"the file is truncated: it lacks the last {size - len(content):,} bytes of {part}. "
            "A copy or a download was probably cut short"
        )
    return content


def _as_array(key: str, entry: dict[str, Any]) -> np.ndarray:
    if entry["dtype"] not in DTYPES:
        raise ValueError(f"tensor {key!r} has dtype {entry['dtype']}, which minigrad lacks")
    if entry["dtype"] == "BF16":
        import ml_dtypes  # noqa: F401  (teaches NumPy the name "bfloat16")

    values = np.frombuffer(entry["data"], DTYPES[entry["dtype"]])
    if entry["dtype"] == "BOOL":
        values = values.view(np.uint8) != 0  # kernels may assume that a bool is 0 or 1
    try:
        return values.reshape(entry["shape"])
    except ValueError:
        raise ValueError(f"tensor {key!r} has the impossible shape {entry['shape']}") from None


def _identify(start: bytes, name: str) -> str:
    """Say what a file is, given that it does not start as safetensors does."""
    is_pickle = start[:2] in (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
    if not start:
        return "the file is empty (or, if it is a file object, needs seek(0))"
    if len(start) < 9:
        return f"the file is truncated or no safetensors file: it has only {len(start)} bytes"
    if is_pickle or (start.startswith(b"PK") and b"data.pkl" in start):
        converted = os.path.splitext(name)[0] + ".safetensors"
        converted = converted + ".safetensors" if converted == name else converted
        return (
            "it is a pickle, as torch.save writes, and reading a pickle can run code. minigrad "
            "reads safetensors. Where PyTorch is installed, this line converts a state dict:\n"
            "    import torch, safetensors.torch; safetensors.torch.save_file("
            "{k: v.contiguous().clone() for k, v in "
            f"torch.load({name!r}, 'cpu', weights_only=True).items()}}, {converted!r})"
        )
    for signature, kind in FOREIGN_FILES.items():
        if start.lstrip().startswith(signature):
            return f"it is not a safetensors file: it is {kind}"
    if start[8:9] == b"{":
        claimed = int.from_bytes(start[:8], "little")
        return f"its header claims {claimed:,} bytes, but the format allows 1 to {HEADER_LIMIT:,}"
    return f"it is not a safetensors file: it starts with {start[:16]!r}"
