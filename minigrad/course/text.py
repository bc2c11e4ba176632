"""Reading source files and notebooks, however an editor saved them."""

import codecs
import json
from typing import Any

# UTF-32's mark begins with UTF-16's, so it has to be tried first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def decode(data: bytes) -> str:
    """The text of a file, with no byte-order mark, and with "\\n" at the ends of lines."""
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and data[:2].count(0) == 1:  # UTF-16 that lacks its mark
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")  # what older Windows editors write
    return _with_plain_newlines(text).rstrip("\x1a")


def _with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_notebook(data: bytes) -> dict[str, Any]:
    """A notebook whose every cell has one string as its `source`. Raises ValueError if damaged."""
    try:
        notebook = json.loads(decode(data))
        for cell in notebook["cells"]:
            cell["source"] = _with_plain_newlines("".join(cell["source"]))
            cell["metadata"] = dict(cell.get("metadata", {}))
            if cell["cell_type"] not in ("code", "markdown", "raw"):
                raise ValueError
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not a whole notebook ({error})") from None
    except (KeyError, TypeError, ValueError, RecursionError):
        raise ValueError(
            "it is not a notebook of format 4, whose cells are code, Markdown or raw"
        ) from None
    return notebook


def shortened(text: str, most: int) -> str:
    """At most about `most` characters of `text`: its start and its end."""
    if len(text) <= most:
        return text
    return (
        f"{text[: most // 2]} [... {len(text) - most:,} more characters ...] {text[-most // 2 :]}"
    )
