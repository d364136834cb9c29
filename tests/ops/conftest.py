import pytest

from tests.support import computed_by_ndx


@pytest.fixture(autouse=True)
def own_answers(request):
    """NumPy is the reference here, so it may answer for ndx only in a test marked `numpy_answers`."""
    if request.node.get_closest_marker("numpy_answers"):
        yield
    else:
        with computed_by_ndx():
            yield
