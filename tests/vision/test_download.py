import hashlib
import os
import random
import subprocess
import sys

import pytest

from minigrad.vision.datasets import download
from minigrad.vision.datasets.download import DownloadError, fetch
from tests.damage import needs_file_size_limit, run_with_small_disk

CONTENT = random.Random(0).randbytes(300_000)
MD5 = hashlib.md5(CONTENT).hexdigest()


@pytest.fixture
def path(server, tmp_path):
    server.files["file"] = CONTENT
    (tmp_path / "file").write_bytes(b"old")
    return tmp_path / "file"


def urls(server, *behaviours):
    return [f"{server.url}/{behaviour}/file" for behaviour in behaviours]


def program(server, behaviour, path):
    return (
        "from pathlib import Path; from minigrad.vision.datasets.download import fetch; "
        f"fetch({urls(server, behaviour)}, Path({str(path)!r}), {MD5!r})"
    )


def test_a_file_is_fetched_once_with_a_progress_bar(server, path, capsys):
    for _ in range(2):
        fetch(urls(server, "good"), path, MD5)
    assert path.read_bytes() == CONTENT
    assert server.requests == ["/good/file"]
    assert "file: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("trouble", ["gone", "busy", "cut", "login"])
def test_the_next_mirror_is_tried(server, path, trouble):
    fetch(urls(server, trouble, "good"), path, MD5)
    assert path.read_bytes() == CONTENT
    assert server.requests == [f"/{trouble}/file", "/good/file"]


def test_a_passing_fault_is_retried_and_a_lasting_one_is_not(server, path):
    fetch(urls(server, "gone", "flaky"), path, MD5)
    assert path.read_bytes() == CONTENT
    assert server.requests == ["/gone/file"] + ["/flaky/file"] * 3


def test_failure_says_what_each_mirror_did_and_leaves_the_old_file(server, path, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUTS", (10, 0.1))
    with pytest.raises(DownloadError) as error:
        fetch(urls(server, "stall"), path, MD5)
    assert "/stall/file: the server did not answer in time" in str(error.value)
    monkeypatch.setattr(download, "TIMEOUTS", (10, 10))
    with pytest.raises(DownloadError) as error:
        fetch(urls(server, "gone", "cut", "login"), path, MD5)
    for problem in "gone/file: the server answered 404", "broke off", f"should be {MD5}":
        assert problem in str(error.value)
    assert path.read_bytes() == b"old"
    assert os.listdir(path.parent) == ["file"]


@needs_file_size_limit
def test_a_full_disk_is_reported_at_once_and_leaves_the_old_file(server, path):
    result = run_with_small_disk(program(server, "good", path), room=100_000)
    assert f"File too large: {str(path)!r}" in result.stderr
    assert len(server.requests) == 1
    assert path.read_bytes() == b"old"
    assert os.listdir(path.parent) == ["file"]


def test_a_killed_download_leaves_the_old_file_and_can_be_repeated(server, path):
    with subprocess.Popen([sys.executable, "-c", program(server, "stall", path)]) as process:
        was_under_way = server.stalled.wait(60)
        process.kill()
    assert was_under_way and path.read_bytes() == b"old"
    fetch(urls(server, "good"), path, MD5)
    assert path.read_bytes() == CONTENT
