"""The notebooks as a reader finds them, before running anything."""

import re

import nbformat
import pytest

from scripts.run_tutorials import blemishes
from tests.tutorials.lessons import FOLDER, LESSONS, exercises, printed, read


def test_the_index_lists_twelve_lessons_in_order():
    index = (FOLDER / "README.md").read_text(encoding="utf-8")
    assert re.findall(r"\]\((.*?\.ipynb)\)", index) == LESSONS
    assert [int(name[:2]) for name in LESSONS] == list(range(1, 13))


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_has_aims_exercises_and_working_links(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert notebook.cells[0].source.startswith(f"# {int(name[:2])}. ")
    assert "you will be able to" in notebook.cells[0].source
    assert len(exercises(notebook)) >= 3
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\(([\w-]+\.\w+)\)", prose)
    assert all((FOLDER / link).is_file() for link in links)
    assert set(LESSONS[LESSONS.index(name) + 1 :][:1]) <= set(links)


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_is_stored_run_unsolved_and_small(name):
    notebook = read(name)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not list(blemishes(notebook))
    assert all(printed(exercise.check).startswith("Not ") for exercise in exercises(notebook))
    assert "image/png" in str(notebook)
    assert (FOLDER / name).stat().st_size < 500_000
