import doctest
from pathlib import Path


def test_the_examples_in_the_manual_print_what_it_shows():
    page = Path(__file__).parents[2] / "docs" / "ops.md"
    failed, attempted = doctest.testfile(
        str(page), module_relative=False, optionflags=doctest.NORMALIZE_WHITESPACE, encoding="utf-8"
    )
    assert attempted and not failed
