"""docs/api.md is what scripts/write_api.py makes of the docstrings."""

import importlib
import re
from pathlib import Path

import minigrad
from scripts.write_api import PAGE, first_sentence, is_code, page, public_modules, public_names


def test_the_page_is_up_to_date():
    assert PAGE.read_text("utf-8") == page(), "run `python scripts/write_api.py`"


def test_everything_public_has_a_docstring():
    named = {path: importlib.import_module(path) for path in public_modules()}
    for path, names in public_names().items():
        named |= {f"{path}.{name}": value for name, value in names.items() if is_code(value)}
    assert [name for name, value in named.items() if not first_sentence(value)] == []


def test_no_module_exports_what_the_page_lacks():
    listed = {id(value) for names in public_names().values() for value in names.values()}
    listed |= {id(importlib.import_module(path)) for path in public_modules()}
    package, unlisted = Path(minigrad.__file__).parent, []
    for file in package.rglob("*.py"):
        if re.search("^__all__", file.read_text("utf-8"), re.MULTILINE):
            path = ".".join(file.relative_to(package.parent).with_suffix("").parts)
            module = importlib.import_module(path.removesuffix(".__init__"))
            unlisted += [name for name in module.__all__ if id(getattr(module, name)) not in listed]
    assert set(unlisted) <= {"main"}  # the entry point of the `minigrad` command
