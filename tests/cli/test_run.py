import subprocess
import sys
from pathlib import Path


def run(source, *words):
    Path("book").mkdir(exist_ok=True)
    Path("book/script.py").write_text(source)
    command = [sys.executable, "-m", "minigrad", "run", str(Path("book/script.py")), *words]
    return subprocess.run(command, capture_output=True, text=True)


SCRIPT = """
import pickle, sys
import torch, torch.nn as nn, torch.nn.functional as F
from torchvision import transforms
from neighbour import Net

class Mine: pass

if __name__ == "__main__":
    assert type(pickle.loads(pickle.dumps(Mine()))) is Mine
    assert isinstance(Net(), nn.Module) and __file__.endswith(sys.argv[0])
    print(torch.__name__, transforms.__name__, F.relu(torch.tensor([-1.0, 2.0])), sys.argv[1:])
    sys.exit(7)
"""


def test_a_script_gets_its_arguments_neighbours_and_exit_status():
    Path("book").mkdir()
    Path("book/neighbour.py").write_text("from torch import nn\nclass Net(nn.Module): pass")
    done = run(SCRIPT, "--help", "--", "--version")
    assert (done.returncode, done.stderr) == (7, "")
    assert done.stdout.strip() == (
        "minigrad minigrad.vision.transforms tensor([0., 2.]) ['--help', '--', '--version']"
    )


def test_a_failure_shows_the_scripts_own_traceback():
    done = run("x = 1\nopen('missing')\n")
    assert done.returncode == 1
    assert 'script.py", line 2' in done.stderr.splitlines()[1]
    assert "FileNotFoundError" in done.stderr


def test_what_cannot_be_run(command):
    assert "which script?" in command("run", status=1)
    assert "gone.py: No such file" in command("run", "gone.py", status=1)
    assert "minigrad.alias_torch()" in command("run", "lesson.ipynb", status=1)
