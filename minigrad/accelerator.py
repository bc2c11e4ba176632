"""Questions about any kind of GPU, answered as on a machine that has none."""

from minigrad.cuda import device_count, is_available

__all__ = ["current_accelerator", "device_count", "is_available"]


def current_accelerator(check_available: bool = False) -> None:
    """None: minigrad runs on the CPU."""
