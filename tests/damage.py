"""Ways to damage a file, and to interrupt the program that writes one."""

import contextlib
import random
import subprocess
import sys
import tracemalloc

import pytest

needs_file_size_limit = pytest.mark.skipif(sys.platform == "win32", reason="needs setrlimit")


def run_with_small_disk(code, room, killed=False):
    """Run `code` where no file can grow past `room` bytes: a write then fails, or kills it."""
    setup = f"""
import resource, signal, sys
sys.dont_write_bytecode = True
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))
"""
    return subprocess.run([sys.executable, "-c", setup + code], capture_output=True, text=True)


def mutations(content, count, seed, within=None):
    """Copies of `content` with a few bytes changed, dropped, repeated or cut off."""
    chance = random.Random(seed)
    tokens = [b"\xff\xff\xff\x7f", b"\0", b"-1", b"9" * 20, b"1e999", b"[]", b"{}", b"null", b'"']
    for _ in range(count):
        damaged = bytearray(content)
        for _ in range(chance.randint(1, 3)):
            at = chance.choice(within) if within else chance.randrange(len(content))
            kind = chance.randrange(10)
            if kind < 4:
                damaged[at : at + 1] = chance.randbytes(1)
            elif kind < 7:
                token = chance.choice(tokens)
                damaged[at : at + len(token)] = token
            elif kind == 7:
                del damaged[at : at + chance.randint(1, 8)]
            elif kind == 8:
                damaged[at:at] = damaged[at : at + chance.randint(1, 8)]
            else:
                del damaged[at:]
        yield bytes(damaged)


@contextlib.contextmanager
def allocating_under(limit):
    """Fail if Python and NumPy ever hold `limit` more bytes than they did before the block."""
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()
