import pytest

from minigrad.course.errors import CourseError
from minigrad.course.handout import write_handout
from minigrad.course.master import files_in, find_master, read_master
from tests.course.toy import FILES, RIGHT

SUBMIT = 'submit = "task.py"\n'
IMPORT = "from minigrad.course import part\n"


def test_a_name_with_a_slash_is_a_path(toy):
    assert find_master("./toy").folder == find_master("toy/").folder == toy.resolve()
    assert find_master("lp-pool").name == "lp_pool"
    with pytest.raises(CourseError, match=r"write \./toy"):
        find_master("toy")
    with pytest.raises(CourseError, match="Did you mean lp_pool"):
        find_master("lp_pol")
    with pytest.raises(CourseError, match="no folder"):
        find_master("./absent")
    with pytest.raises(CourseError, match="has no assignment.toml and no README.md"):
        find_master(".")


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("assignment.toml", "", "submit must be"),
        ("assignment.toml", "submit = task.py", "line 1"),
        ("assignment.toml", 'submit = "../toy/task.py"', "submit must be"),
        ("assignment.toml", SUBMIT + "second = 3", "'second' is not one of"),
        ("assignment.toml", SUBMIT + "seconds = 0", "seconds must be"),
        ("assignment.toml", SUBMIT + "megabytes = nan", "megabytes must be"),
        ("assignment.toml", SUBMIT + 'forbid = "torch"', "forbid must be a list"),
        ("assignment.toml", SUBMIT + 'forbid = ["numpy.vaar"]', "does not exist"),
        ("assignment.toml", SUBMIT + 'forbid = ["numpy.matmul"]', "hides its calls"),
        ("assignment.toml", SUBMIT + 'include = ["../toy"]', "not inside"),
        ("assignment.toml", SUBMIT + 'include = ["absent"]', "not inside"),
        ("checks.py", "import absent_module", "line 1: ModuleNotFoundError"),
        ("checks.py", IMPORT + "@part\ndef a(work): pass", r"as in @part\(2\)"),
        ("checks.py", IMPORT + "@part(1, visibility='no')\ndef a(w): pass", "visibility is one"),
        ("checks.py", IMPORT + "@part(1)\ndef a(): pass", "one argument"),
        ("checks.py", IMPORT + "@part(1)\ndef a(work): yield", "plain function"),
        ("checks.py", IMPORT + "@part(1)\ndef a(work): pass\n" * 2, "two parts are called a"),
        ("checks.py", "if 1:\n # BEGIN HIDDEN TESTS\n 1\n # END HIDDEN TESTS", "not Python"),
    ],
)
def test_a_faulty_master_is_refused(toy, name, text, cause):
    (toy / name).write_text(text)
    with pytest.raises(CourseError, match=cause):
        read_master(toy)


def test_only_what_is_meant_for_students_is_handed_out(folder_of, command, tmp_path):
    strays = ["task.c", "task.html", "old.py", "grades.csv", "toy.zip", "data/.task.py.swp"]
    strays += ["__pycache__/task.pyc", ".ipynb_checkpoints/task.py", "class/ada/task.py"]
    files = FILES | dict.fromkeys(strays, "secret") | {"data/a.txt": "given"}
    files["assignment.toml"] = SUBMIT + 'include = ["data"]'
    files["more.pyx"] = "# BEGIN SOLUTION\nsecret\n# END SOLUTION\n"
    said = command("handout", folder_of("master", files), "out")
    assert files_in(tmp_path / "out") == sorted([*FILES, "data/a.txt", "more.pyx"])
    text = "".join(path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file())
    assert not any(secret in text for secret in ("secret", "1234", "2 * x", "BEGIN"))
    assert "old.py" in said.partition("Not handed out")[2]


def test_a_handout_overwrites_nothing(toy, tmp_path):
    master, out = read_master(toy), tmp_path / "new" / "out"
    write_handout(master, out)
    (out / "checks.py").unlink()
    write_handout(master, out)  # brings back what is missing
    assert (out / "checks.py").exists()
    (out / "checks.py").unlink()
    (out / "task.py").write_text("my work")
    with pytest.raises(CourseError, match="already has a different task.py"):
        write_handout(master, out)
    assert (out / "task.py").read_text() == "my work"
    assert not (out / "checks.py").exists()
    with pytest.raises(CourseError, match="inside the master"):
        write_handout(master, toy / "out")


def test_a_solution_without_markers_is_not_handed_out(toy, tmp_path):
    (toy / "task.py").write_text(RIGHT)
    with pytest.raises(CourseError, match="no # BEGIN SOLUTION"):
        write_handout(read_master(toy), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_each_master_has_its_own_helpers(folder_of):
    checks = IMPORT + "from helper import POINTS\n@part(POINTS)\ndef a(work): pass"
    for points in (1, 2):
        files = FILES | {"checks.py": checks, "helper.py": f"POINTS = {points}"}
        folder = folder_of(f"master{points}", files)
        assert read_master(folder).parts[0].points == points
        assert not (folder / "__pycache__").exists()
