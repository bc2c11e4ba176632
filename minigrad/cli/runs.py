"""The folder of a training run, and the names of the files in it."""

import itertools
import time
from pathlib import Path

from minigrad.cli.terminal import UserError

RUNS = Path("runs")
WEIGHTS = "model.safetensors"
METRICS = "metrics.json"
PICTURE = "training.png"
CHECKPOINT = "checkpoint.safetensors"  # there only while the run is unfinished


def check_unused(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise UserError(f"--out must be a folder, but {folder} is a file")
    if folder.is_dir() and any(folder.iterdir()) and not overwrite:
        resume = "--resume to finish the run in it, " if (folder / CHECKPOINT).exists() else ""
        raise UserError(
            f"{folder} already holds files. Add {resume}--overwrite to replace an earlier run's, "
            "or choose another --out"
        )


def new_folder() -> Path:
    """runs/<date>-<time>, with a number added if another run began in the same second."""
    RUNS.mkdir(exist_ok=True)
    name = time.strftime("%Y%m%d-%H%M%S")
    attempts = itertools.count(2)
    folder = RUNS / name
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = RUNS / f"{name}-{next(attempts)}"
        else:
            return folder


def latest_unfinished() -> Path:
    checkpoints = list(RUNS.glob(f"*/{CHECKPOINT}"))
    if not checkpoints:
        raise UserError(f"there is no unfinished run in {RUNS}/. Name one: --resume FOLDER")
    return max(checkpoints, key=lambda path: path.stat().st_mtime).parent


def newest_weights(folder: Path) -> Path:
    """A finished run has no checkpoint, so beside one, any weights are an earlier run's."""
    for name in (CHECKPOINT, WEIGHTS):
        if (folder / name).exists():
            return folder / name
    raise UserError(f"{folder} is not the folder of a run: it holds no {WEIGHTS}")
