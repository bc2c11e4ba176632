"""`minigrad predict`: classify your own pictures with a network from `minigrad train`."""

import argparse
import glob
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from minigrad.cli import runs
from minigrad.cli.terminal import Subparsers, complain, say, whole_number

if TYPE_CHECKING:
    from minigrad.cli.classifier import Classifier


def add_to(subparsers: Subparsers) -> None:
    summary = "classify pictures with a network that `minigrad train` made"
    parser = subparsers.add_parser("predict", help=summary, description=summary)
    parser.add_argument(
        "checkpoint", type=Path, metavar="CHECKPOINT", help="a run's folder or .safetensors file"
    )
    parser.add_argument("images", nargs="+", metavar="IMAGE", help="pictures, of any size")
    parser.add_argument(
        "--top",
        type=whole_number(1, 10_000),
        default=1,
        metavar="N",
        help="how many of the likeliest classes to show (default: 1)",
    )
    parser.add_argument(
        "--invert",
        action=argparse.BooleanOptionalAction,
        help="swap dark and light (default: when a grey network learned only one kind of "
        "background, and the picture has the other)",
    )
    parser.add_argument("--json", action="store_true", help="print a JSON list")
    parser.set_defaults(handler=predict)


def predict(arguments: argparse.Namespace) -> int:
    from minigrad.cli.classifier import Classifier
    from minigrad.vision.readers import DataError

    path = arguments.checkpoint
    classifier = Classifier.load(runs.newest_weights(path) if path.is_dir() else path)
    images = [image for pattern in arguments.images for image in expanded(pattern)]
    answers = []
    for image in images:
        try:
            answers.append(classify(classifier, image, arguments.invert))
        except (DataError, OSError) as error:  # one bad picture should not cost the others
            complain(error)
            continue
        if not arguments.json:
            say(answer_line(answers[-1], arguments.top))
    if arguments.json:
        print(json.dumps(answers, indent=2))
    return 0 if len(answers) == len(images) else 1


def expanded(pattern: str) -> list[str]:
    """Windows' shells leave `*.jpg` for the program to expand."""
    return [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern)) or [pattern]


def classify(classifier: "Classifier", path: str, invert: bool | None) -> dict[str, Any]:
    from minigrad.cli.classifier import has_light_border
    from minigrad.vision.readers import read_image

    description = classifier.description
    image = read_image(path, description.shape)[None]
    if invert is None:
        # People draw in black on white, but MNIST and its kin are white on black.
        opposite = "dark" if has_light_border(image)[0] else "light"
        invert = description.shape[0] == 1 and description.background == opposite
    chances = classifier.evaluate(255 - image if invert else image).softmax(1)[0].tolist()
    ranked = sorted(zip(description.classes, chances, strict=True), key=lambda pair: -pair[1])
    return {"image": path, "class": ranked[0][0], "inverted": invert, "probabilities": dict(ranked)}


def answer_line(answer: dict[str, Any], top: int) -> str:
    likeliest = list(answer["probabilities"].items())[:top]
    guesses = ", ".join(f"{name} ({chance:.1%})" for name, chance in likeliest)
    remark = "  [dark and light swapped; see --no-invert]" if answer["inverted"] else ""
    return f"{answer['image']}: {guesses}{remark}"
