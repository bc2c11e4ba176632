"""Where tensors live: always on the CPU. A program written for a GPU can ask, and adapt."""

from __future__ import annotations

from typing import Any

_KINDS = ("cpu", "cuda", "mps", "xpu", "meta", "xla", "mtia", "hpu")


class device:
    """The name of a place to compute, such as `device("cpu")`. Only the CPU can be used."""

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        if not isinstance(type, (str, int, device)):
            raise TypeError(f"a device is named by a string such as 'cpu', not by {type!r}")
        self.type, colon, number = (
            f"cuda:{type}" if isinstance(type, int) else str(type)
        ).partition(":")
        if self.type not in _KINDS or (colon and not number.isdecimal()):
            raise RuntimeError(f"Invalid device string: {type!r}. minigrad's device is 'cpu'.")
        self.index = int(number) if colon else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> device:
        check_device(self)
        return self

    def __exit__(self, *error: object) -> None:
        pass


CPU = device("cpu")


def check_device(asked: Any) -> None:
    """Refuse any device but the CPU. None stands for the default, which is the CPU."""
    if asked is not None and device(asked).type != "cpu":
        raise RuntimeError(
            f"minigrad runs on the CPU only, so it cannot use the device '{device(asked)}'. "
            f"Write device = 'cuda' if minigrad.cuda.is_available() else 'cpu'."
        )


def set_default_device(device: Any) -> None:
    """Choose where new tensors go. Anything but the CPU is an error."""
    check_device(device)


def get_default_device() -> device:
    """Where new tensors go: the CPU."""
    return CPU
