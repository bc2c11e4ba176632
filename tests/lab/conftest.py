import pytest


@pytest.fixture(autouse=True, scope="module")
def _own_cache(tmp_path_factory):
    """Compile into a folder of the tests' own, never into the user's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINIGRAD_CACHE", str(tmp_path_factory.getbasetemp() / "lab-cache"))
        yield
