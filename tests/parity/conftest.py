"""Feeds test_gate.py, which runs last and asks what the other tests here have used."""

import pytest

from tests.parity import usage

GATE = "test_gate.py"


@pytest.fixture(scope="module", autouse=True)
def watched(request):
    if request.path.name == GATE:
        yield
    else:
        with usage.watching():
            yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with usage.one_test():
        return (yield)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name == GATE)
