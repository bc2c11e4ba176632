"""A training run from end to end: read the data, train, keep a checkpoint, report."""

import argparse
import dataclasses
import hashlib
import sys
from pathlib import Path

import minigrad
import minigrad.kernels
from minigrad.cli import runs
from minigrad.cli.classifier import load_saved
from minigrad.cli.interruption import Interruption
from minigrad.cli.report import announce, epoch_line, write_metrics, write_picture
from minigrad.cli.terminal import INTERRUPTED, UserError, say
from minigrad.cli.train import DEFAULT_EPOCHS
from minigrad.cli.trainer import Trainer
from minigrad.vision.datasets import SAMPLE_FOLDER, FashionMNISTSample
from minigrad.vision.readers import DataError, LabelledImages, read_dataset


@dataclasses.dataclass(frozen=True)
class Settings:
    """The options that decide a run's result. No `data` means the bundled sample."""

    data: str | None = None
    epochs: int = DEFAULT_EPOCHS
    seed: int = 0
    image_size: tuple[int, int] | None = None
    label_column: str | None = None

    def updated(self, arguments: argparse.Namespace) -> "Settings":
        """These settings, but with each option that the user gave."""
        given = {field.name: getattr(arguments, field.name) for field in dataclasses.fields(self)}
        if arguments.data:
            given["data"] = str(arguments.data.absolute())
        if sides := arguments.image_size:
            if len(sides) > 2:
                raise UserError(f"--image-size takes a side, or a height and a width, not {sides}")
            given["image_size"] = (sides[0], sides[-1])
        return dataclasses.replace(self, **{k: v for k, v in given.items() if v is not None})


def start(arguments: argparse.Namespace) -> int:
    settings = Settings().updated(arguments)
    if arguments.out:
        runs.check_unused(arguments.out, arguments.overwrite)
    trainer = Trainer(read_data(settings), settings.epochs, settings.seed)
    folder = arguments.out or runs.new_folder()
    folder.mkdir(parents=True, exist_ok=True)
    return carry_out(trainer, settings, folder)


def resume(arguments: argparse.Namespace) -> int:
    path = checkpoint_to_resume(arguments)
    if not path.exists():
        if not (path.parent / runs.WEIGHTS).exists():
            raise UserError(f"there is no run to resume: {path} does not exist")
        say(f"The run in {path.parent} is already finished. To train for longer, start a new one.")
        return 0
    saved = load_saved(path)
    try:
        before = Settings(**saved["settings"])
        old_fingerprint, old_arithmetic = saved["fingerprint"], saved["arithmetic"]
    except (KeyError, TypeError, IndexError):
        raise UserError(f"{path} is not a checkpoint of `minigrad train`") from None
    settings = before.updated(arguments)
    for name in ("epochs", "seed"):
        if getattr(settings, name) != getattr(before, name):
            raise UserError(
                f"the run in {path.parent} began with --{name} {getattr(before, name)}, so it "
                f"cannot go on with --{name} {getattr(settings, name)}. Leave that option out"
            )
    data = read_data(settings)
    if fingerprint(data) != old_fingerprint:
        raise UserError(
            f"the run in {path.parent} began on other images or labels than those now read from "
            f"{settings.data or 'the sample'}. If its data has moved, say where with --data"
        )
    trainer = Trainer(data, settings.epochs, settings.seed)
    try:
        trainer.restore(saved)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{path} does not fit the network of this version: {error}") from None
    if arithmetic() != old_arithmetic:
        say(f"The run began on {old_arithmetic}; {arithmetic()} may round differently.")
    say(f"Resuming {path.parent} after {len(trainer.history)} of {settings.epochs} epochs.")
    return carry_out(trainer, settings, path.parent)


def checkpoint_to_resume(arguments: argparse.Namespace) -> Path:
    named = None if arguments.resume is True else arguments.resume
    path = named or arguments.out or runs.latest_unfinished()
    if not path.is_file() and path.name != runs.CHECKPOINT:
        path /= runs.CHECKPOINT
    if arguments.out and arguments.out.resolve() != path.parent.resolve():
        raise UserError(f"a run goes on in its own folder, {path.parent}. Leave --out out")
    return path


def read_data(settings: Settings) -> LabelledImages:
    try:
        data = read_dataset(
            settings.data or SAMPLE_FOLDER,
            image_size=settings.image_size,
            label_column=settings.label_column,
        )
    except DataError as error:
        raise UserError(error) from None
    if settings.data is None:
        return dataclasses.replace(data, classes=list(FashionMNISTSample.classes))
    return data


def fingerprint(data: LabelledImages) -> str:
    digest = hashlib.sha256(repr(data.train_images.shape).encode())
    for array in (data.train_images, data.train_labels, data.test_images, data.test_labels):
        digest.update(array.data)
    return digest.hexdigest()


def arithmetic() -> str:
    """What decides the last bits of a result. The number of threads does not."""
    info = minigrad.kernels.info()
    return f"minigrad {minigrad.__version__} with {info['kernels']} kernels ({info['simd']})"


def carry_out(trainer: Trainer, settings: Settings, folder: Path) -> int:
    checkpoint = folder / runs.CHECKPOINT
    facts = {
        "settings": dataclasses.asdict(settings),
        "fingerprint": fingerprint(trainer.data),
        "arithmetic": arithmetic(),
    }
    with Interruption() as interruption:
        try:
            minigrad.save(facts | trainer.snapshot, checkpoint)  # an unwritable folder fails now
            announce(trainer, settings.data or "the bundled Fashion-MNIST sample")
            while len(trainer.history) < settings.epochs:
                figures = trainer.run_epoch(interruption.check)
                minigrad.save(facts | trainer.snapshot, checkpoint)
                say(epoch_line(len(trainer.history), settings.epochs, figures))
            trainer.classifier.save(folder / runs.WEIGHTS)
            write_metrics(trainer, dataclasses.asdict(settings), folder / runs.METRICS)
            write_picture(trainer, folder / runs.PICTURE)
        except KeyboardInterrupt:
            minigrad.save(facts | trainer.snapshot, checkpoint)
            command = f"minigrad train --resume {quoted(folder)}"
            say(f"\nStopped, and saved {checkpoint}. To go on:\n  {command}", sys.stderr)
            return INTERRUPTED
    checkpoint.unlink()
    say(f"Test accuracy: {trainer.history[-1]['test_accuracy']:.1%}")
    say(f"Wrote {runs.WEIGHTS}, {runs.METRICS} and {runs.PICTURE} to {folder}")
    say(f"Try it on a picture of your own: minigrad predict {quoted(folder)} PICTURE")
    return 0


def quoted(path: Path) -> str:
    """The path as it must be typed in this system's shell."""
    import shlex
    import subprocess

    return subprocess.list2cmdline([path]) if sys.platform == "win32" else shlex.quote(str(path))
