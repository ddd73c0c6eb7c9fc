"""Each linked or held-out layout passes when it is right, and has its planted mistake named."""

import pytest

from tests.auditing.layouts import outcome, sheet_for


@pytest.mark.parametrize("seed", [*range(12000, 12010), *range(13000, 13010)])
def test_held_out_layouts(seed):
    assert outcome(sheet_for(seed)) == ("wrong, named" if seed % 2 else "right, passed")
