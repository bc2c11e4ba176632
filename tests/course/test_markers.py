import json

import pytest

from minigrad.course.errors import CourseError
from minigrad.course.markers import strip_file, strip_text
from tests.course.toy import notebook

BLOCK = "def f():\n    # BEGIN SOLUTION\n    return 'secret'\n    # END SOLUTION\n"
GAP = "def f():\n    # YOUR CODE HERE\n    raise NotImplementedError\n"


@pytest.mark.parametrize("name", ["a.py", "a.pyx", "A.PY"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_solution_becomes_a_gap(name, encoding, newline):
    assert strip_file(name, BLOCK.replace("\n", newline).encode(encoding)) == GAP.encode()


@pytest.mark.parametrize("form", ["### {}", "#{}", "#  {}  ", "### {} ###", "// {}", "<!-- {} -->"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_other_spellings_of_the_markers(form, case):
    begin, end = (form.format(case(f"{edge} solution")) for edge in ("begin", "end"))
    assert strip_text(f"def f():\n    {begin}\n    secret\n    {end}\n", "a.py") == GAP


def test_starter_lines_replace_the_solution_and_leave_no_trace():
    text = "a\n  # BEGIN SOLUTION\n  secret\n  # STARTER: if b:\n  # STARTER:   c\n  # END SOLUTION"
    assert strip_text(text, "a.py") == "a\n  if b:\n    c"


@pytest.mark.parametrize(
    "begin, end", [("HIDDEN TESTS", "HIDDEN TESTS"), ("SOLUTION NO PROMPT", "SOLUTION")]
)
def test_blocks_that_leave_nothing(begin, end):
    assert strip_text(f"a\n# BEGIN {begin}\nsecret\n# END {end}\nb\n", "a.py") == "a\nb\n"


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("a\n# BEGIN SOLUTION\nsecret", 2, "has no END"),
        ("secret\n# END SOLUTION", 2, "has no BEGIN"),
        ("# BEGIN SOLUTION\n# BEGIN SOLUTION\n# END SOLUTION", 2, "inside the block of line 1"),
        ("# BEGIN SOLUTION\nsecret\n# END HIDDEN TESTS", 3, "inside the block"),
        ("# BEGIN SOLUTON\nsecret\n# END SOLUTON", 1, "looks like a marker"),
        ("# BEGIN_SOLUTION\nsecret\n# END_SOLUTION", 1, "looks like a marker"),
        ("# begin hidden checks\nsecret", 1, "looks like a marker"),
        ("x = 1  # BEGIN SOLUTION", 1, "looks like a marker"),
        ("x = secret  # SOLUTION", 1, "looks like a marker"),
        ("# HIDDEN\nassert secret", 1, "looks like a marker"),
        ("=== BEGIN MARK SCHEME ===", 1, "looks like a marker"),
        ("# STARTER: x = 1", 1, "looks like a marker"),
    ],
)
def test_a_doubtful_marker_is_refused(text, line, cause):
    with pytest.raises(CourseError, match=f"a.py, line {line}: .*{cause}"):
        strip_text(text, "a.py")


def test_ordinary_comments_and_data_are_left_alone():
    text = "# Solution of the equation\n# hidden layers\n# end of the solution\n\n\n\n\n"
    assert strip_text(text, "a.py") == text
    assert strip_file("a.bin", bytes(range(256))) == bytes(range(256))


def test_nothing_in_a_notebook_gives_the_answer_away():
    outputs = [{"output_type": "stream", "name": "stdout", "text": "secret"}]
    hidden = "# BEGIN HIDDEN TESTS\nassert secret\n# END HIDDEN TESTS"
    extras = {"outputs": outputs, "execution_count": 3, "metadata": {"note": "secret"}}
    master = json.loads(notebook(BLOCK, hidden, "f()", **extras))
    master["metadata"] = {"widgets": "secret", "kernelspec": {"name": "python3"}}
    prose = "![](attachment:a.png)\n# BEGIN SOLUTION\n![secret](attachment:b.png)\n# END SOLUTION"
    pictures = {"a.png": {"image/png": "given"}, "b.png": {"image/png": "secret"}}
    master["cells"].append({"cell_type": "markdown", "source": prose, "attachments": pictures})
    data = strip_file("a.ipynb", json.dumps(master).encode())
    assert b"secret" not in data
    assert b"given" in data
    assert ["".join(cell["source"]) for cell in json.loads(data)["cells"]] == [
        GAP,
        "f()",
        "![](attachment:a.png)\n*Your answer here.*",
    ]


@pytest.mark.parametrize(
    "data, cause",
    [
        (notebook("# BEGIN SOLUTION", "secret", "# END SOLUTION"), "cell 1, line 1"),
        (notebook("secret", metadata={"nbgrader": {"solution": True}}), "nbgrader answer cell"),
        (notebook(BLOCK)[:-9], "not a whole notebook"),
        (b"[1]", "not a notebook"),
        (notebook("x", cell_type="Code"), "not a notebook"),
    ],
)
def test_a_doubtful_notebook_is_refused(data, cause):
    with pytest.raises(CourseError, match=cause):
        strip_file("a.ipynb", data)
