import pytest

from ndx._core import engine


@pytest.fixture(params=["at once", "pending"])
def laziness(request):
    """Runs a test again with even the smallest operation deferred, so that its backward pass fuses."""
    before = engine.tune("lazy_size", 1) if request.param == "pending" else None
    yield
    if before is not None:
        engine.tune("lazy_size", before)
