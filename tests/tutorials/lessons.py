"""Finding the lessons and their exercises."""

import re
from dataclasses import dataclass
from pathlib import Path

import nbformat

FOLDER = Path(__file__).resolve().parents[2] / "tutorials"
LESSONS = sorted(path.name for path in FOLDER.glob("[0-9][0-9]-*.ipynb"))


@dataclass
class Exercise:
    check: nbformat.NotebookNode
    solution: str


def read(name):
    return nbformat.read(FOLDER / name, as_version=4)


def exercises(notebook):
    tagged = [cell for cell in notebook.cells if cell.metadata.get("tags")]
    tags = [cell.metadata.tags[0] for cell in tagged]
    assert tags == ["exercise", "check", "solution"] * (len(tags) // 3)
    return [
        Exercise(check, re.search(r"```python\n(.*?)\n```", solution.source, re.DOTALL)[1])
        for check, solution in zip(tagged[1::3], tagged[2::3], strict=True)
    ]


def printed(cell):
    return "".join(output.get("text", "") for output in cell.get("outputs", [])).strip()
