"""`minigrad train`: its options. The work is in `job.py`."""

import argparse
from pathlib import Path

from minigrad.cli.terminal import Subparsers, whole_number

DEFAULT_EPOCHS = 8


def add_to(subparsers: Subparsers) -> None:
    parser = subparsers.add_parser(
        "train",
        help="train a small CNN on the bundled sample, or on your own images",
        description="Train a small CNN, and write its weights, its figures and a picture. "
        "Ctrl-C stops it and leaves a checkpoint for --resume.",
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="PATH",
        help="a folder of IDX files, an .npz, a CSV, or a folder with a folder of pictures for "
        "each class (default: the bundled Fashion-MNIST sample)",
    )
    parser.add_argument(
        "--epochs",
        type=whole_number(1, 100_000),
        metavar="N",
        help=f"passes over the training images (default: {DEFAULT_EPOCHS})",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="where to write (default: a new one in runs/)"
    )
    parser.add_argument(
        "--seed",
        type=whole_number(0, 2**32 - 1),
        metavar="N",
        help="fixes the first weights and the order of the images (default: 0)",
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument("--overwrite", action="store_true", help="use an --out that holds files")
    start.add_argument(
        "--resume",
        nargs="?",
        const=True,
        type=Path,
        metavar="FOLDER",
        help="finish an interrupted run: this one, the one in --out, or else the latest in runs/",
    )
    parser.add_argument(
        "--image-size",
        nargs="+",
        type=whole_number(1, 4096),
        metavar="PIXELS",
        help="one side, or the height and the width, to bring the images to; also the size of a "
        "CSV's images if they are not square",
    )
    parser.add_argument(
        "--label-column",
        metavar="COLUMN",
        help="first, last or a heading, for a CSV that leaves it in doubt",
    )
    parser.set_defaults(handler=train)


def train(arguments: argparse.Namespace) -> int:
    from minigrad.cli import job

    return job.resume(arguments) if arguments.resume else job.start(arguments)
