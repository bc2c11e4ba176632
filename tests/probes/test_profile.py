import threading

import pytest

import minigrad
from minigrad import autograd
from minigrad.autograd.watching import watchers


def test_counts_calls_and_new_memory():
    x = minigrad.ones(100, requires_grad=True)
    with minigrad.profile() as report:
        y = x.exp().exp().view(10, 10)
        y.backward(y.detach())
    exp, view = report.ops["Exp"], report.ops["View"]
    assert (exp.calls, exp.forward_bytes, exp.backward_bytes) == (2, 800, 800)
    assert (view.calls, view.forward_bytes, view.backward_bytes) == (1, 0, 0)
    assert "Mul" not in report.ops  # it ran, as a part of Exp's backward


def test_time_goes_to_the_outermost_op_and_is_counted_once(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("minigrad.probes.profile.time.perf_counter", lambda: now[0])

    class Slow(autograd.Function):
        @staticmethod
        def forward(ctx, x):
            now[0] += 1
            return x * 2

        @staticmethod
        def backward(ctx, grad):
            now[0] += 2
            return Slow.apply(grad)

    with minigrad.profile() as report:
        Slow.apply(minigrad.ones(1, requires_grad=True).exp()).backward()
        now[0] += 4
    slow = report.ops["Slow"]
    assert (slow.calls, slow.forward_seconds, slow.backward_seconds, report.seconds) == (1, 1, 3, 8)
    slowest = str(report).splitlines()[2]
    assert slowest.split()[:5] == [
        "Slow",
        "1",
        "1,000.000",
        "3,000.000",
        "50.0%",
    ]
    assert "4,000.0 ms of it outside ops" in report._repr_html_()


def test_stops_at_the_end_of_its_block_even_on_an_error():
    with pytest.raises(RuntimeError), minigrad.profile() as report:
        minigrad.ones(2).view(3)
    minigrad.ones(2).exp()
    assert not report.ops and not watchers() and "No op ran" in str(report)


def test_nests_and_ignores_other_threads():
    x = minigrad.ones(1)
    with minigrad.profile() as outer:
        with minigrad.profile() as inner:
            x.exp()
        x.sin()
        thread = threading.Thread(target=x.cos)
        thread.start()
        thread.join()
        with pytest.raises(RuntimeError, match="already running"), outer:
            pass
    assert (list(inner.ops), list(outer.ops)) == (["Exp"], ["Exp", "Sin"])
