import pytest

from xlnn.fitting import boosting, cross_validation, distill, pipeline


@pytest.fixture(scope="module")
def brief():
    """The same method with a fraction of the updates, for tests that are not about accuracy."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cross_validation, "UPDATES", 100)
        patch.setattr(distill, "ROWS_SEEN", 30_000)
        patch.setattr(distill, "SYNTHETIC_ROWS", 2000)
        patch.setattr(boosting, "STAGES", 2)
        yield


@pytest.fixture(scope="module")
def small(brief):
    """Fewer candidates too, and no network larger than the first student."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pipeline, "USUAL", pipeline.USUAL[:1])
        patch.setattr(pipeline, "LONG", pipeline.PILOT)
        patch.setattr(pipeline, "MAX_WEIGHTS", 0)
        patch.setattr(pipeline, "LAGGING", float("inf"))
        yield
