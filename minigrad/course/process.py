"""Starting a worker, waiting for it, and finding out how it ended."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import sysconfig
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import minigrad
import minigrad_kernels
from minigrad.course import limits

JOB, EVENTS, CRASH, WORK = "job.json", "events.jsonl", "crash.txt", "work"
CLEAR = b"\0\0minigrad\0\0"  # printed by the worker: what came before belongs to an earlier stage
KEPT_BYTES = 800  # of what a student prints
SLACK_SECONDS = 30  # for starting Python. The worker keeps its own time; ours is the backstop


@dataclass(frozen=True)
class Ending:
    facts: dict[str, Any]  # the last value of each thing that the worker told
    notes: list[str]
    printed: str
    death: str  # why there is no verdict in `facts`, if there is none


def run_worker(folder: Path, job: dict[str, Any]) -> Ending:
    """Do a job in a new process. `folder` already has the student's files."""
    (folder / JOB).write_text(json.dumps(job), encoding="utf-8")
    for name in (EVENTS, CRASH):
        (folder / name).touch()
    process = subprocess.Popen(
        [sys.executable, "-P", "-B", "-u", "-m", "minigrad.course.worker", str(folder)],
        cwd=folder / WORK,
        env=_environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # a group of its own, so that its children can be ended with it
    )
    printed = bytearray()
    reader = threading.Thread(target=_keep_tail, args=(process.stdout, printed), daemon=True)
    try:
        reader.start()
        stopped_for = _wait(process, job)
    finally:
        _end(process)
    reader.join(2)
    facts, notes = _read_events(folder / EVENTS)
    death = _cause_of_death(process.returncode, stopped_for, _start_of(folder / CRASH), job)
    tail = bytes(printed).rpartition(CLEAR)[2]
    text = "[...] " * (len(tail) > KEPT_BYTES) + tail[-KEPT_BYTES:].decode(errors="replace")
    return Ending(facts, notes, "\n".join(text.strip().splitlines()[-12:]), death)


def _environment() -> dict[str, str]:
    """The same conditions for every student, whatever the grader's shell has set."""
    unwanted = ("PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONINSPECT")  # the first removes `assert`
    environment = {name: value for name, value in os.environ.items() if name not in unwanted}
    installed = {Path(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")}
    homes = [Path(package.__path__[0]).parent for package in (minigrad, minigrad_kernels)]
    paths = [str(home) for home in homes if home not in installed]
    paths += filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    environment.setdefault("OMP_NUM_THREADS", str(min(minigrad.get_num_threads(), 4)))
    return environment | {
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONBREAKPOINT": "0",
        "MPLBACKEND": "Agg",
        # Each thread of these reserves tens of megabytes, which would count against the limit.
        "OPENBLAS_NUM_THREADS": "1",
        "MALLOC_ARENA_MAX": "1",
    }


def _keep_tail(pipe: IO[bytes], tail: bytearray) -> None:
    with pipe:
        while data := os.read(pipe.fileno(), 1 << 16):
            tail[:] = (tail + data)[-2 * KEPT_BYTES :]


def _wait(process: subprocess.Popen[bytes], job: dict[str, Any]) -> str | None:
    """Wait for the end, or return the limit for which the process has to be stopped."""
    deadline = time.monotonic() + 2 * job["seconds"] + SLACK_SECONDS  # loading, then checking
    while time.monotonic() < deadline:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
            return None
        if limits.NEEDS_WATCHING and limits.is_over(process.pid, job["megabytes"]):
            return "memory"
    return "time"


def _end(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError, PermissionError):  # all gone already
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()


def _start_of(path: Path) -> str:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(4 * limits.MEGABYTE).decode(errors="replace")
    return ""


def _read_events(path: Path) -> tuple[dict[str, Any], list[str]]:
    facts: dict[str, Any] = {}
    notes = []
    for line in _start_of(path).splitlines():
        with contextlib.suppress(ValueError, TypeError):  # a line cut short by the end
            facts.update(json.loads(line))
        if "note" in facts:
            notes.append(str(facts.pop("note")))
    return facts, notes


def _cause_of_death(status: int, stopped_for: str | None, crash: str, job: dict[str, Any]) -> str:
    """`crash` is what `faulthandler` wrote: a heading, then the lines that were running."""
    if stopped_for == "time" or crash.startswith("Timeout"):
        cause = f"Timed out: over the limit of {job['seconds']:g} s. Is there an endless loop?"
    elif stopped_for == "memory":
        cause = f"Your code went over the memory limit of {job['megabytes']:g} MB."
    elif crash:
        kind = crash.splitlines()[0].rpartition(": ")[2].lower()
        cause = f"Your code crashed Python: {kind}."
        if re.search("segmentation|access violation|bus error", kind):
            cause += " Is an index out of bounds?"
    elif status < 0:
        cause = f"The process was ended by signal {-status} ({signal.strsignal(-status)})."
        cause += " It may have run out of memory." * (status == -9)
    else:
        cause = f"Your code made the process exit, with status {status}."
    own = re.search(rf'File "({re.escape(job["submit"])}[^"]*)", line (\d+)', crash)
    return f"{cause}\n  in {own[1]}, line {own[2]}" if own else cause
