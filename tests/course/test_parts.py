import numpy as np
import pytest

import minigrad
from minigrad.course import assert_close, check, part
from tests.course.toy import RIGHT


def test_close_values_pass():
    assert_close(minigrad.tensor([1.0, 2.0], requires_grad=True), [1, 2 + 1e-7])
    assert_close([np.nan, np.inf, True], np.array([np.nan, np.inf, 1]))
    assert_close(np.zeros((0, 3)), np.ones((0, 3)))


@pytest.mark.parametrize(
    "actual, expected, message",
    [
        (None, 1, "y: got None"),
        ("3", 3, "expected numbers, got str"),
        ([None], [np.nan], "expected numbers"),
        ([[1], [1, 2]], [1], "expected numbers"),
        (3 + 4j, 3, "expected numbers"),
        ([1], 1, r"expected shape \(\), got \(1,\)"),
        (2, 1, "y: expected 1, got 2$"),
        (np.nan, 1, "got nan"),
        (1e300, np.inf, "expected inf"),
        ([[1, 5, 6]], [[1, 2, 3]], r"expected 2, got 5 at \[0, 1\] \(2 of 3 elements differ\)"),
    ],
)
def test_other_values_fail_with_a_reason(actual, expected, message):
    with pytest.raises(AssertionError, match=message):
        assert_close(actual, expected, "y")


def test_check_runs_parts_on_live_names(toy, monkeypatch, capsys):
    monkeypatch.chdir(toy)
    names = {}
    exec(RIGHT.replace("x * x", "x + x"), names)
    check(names)
    said = capsys.readouterr().out
    assert "Passed: Doubling\nNot yet: Squaring\nsquare(3) should be 9" in said
    check({}, "doubling")
    assert "does not define double" in capsys.readouterr().out
    with pytest.raises(ValueError, match="It has: doubling, squaring"):
        check(names, "cubing")


def test_a_part_keeps_its_points_and_still_runs():
    @part(2.5, visibility="hidden")
    def doubling(work):
        """Twice the input."""
        return 2 * work

    assert (doubling.points, doubling.visibility) == (2.5, "hidden")
    assert (doubling.title, doubling(4)) == ("Twice the input", 8)
    with pytest.raises(ValueError, match="positive number"):
        part(0)
    with pytest.raises(ValueError, match="not 'secret'"):
        part(1, visibility="secret")
