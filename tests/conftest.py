import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from tests.libreoffice import LibreOffice

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
# A workbook is a great many small objects that last, and collecting often took a tenth of the time.
gc.set_threshold(50_000, 3, 3)


@pytest.fixture(scope="session")
def shared():
    """The folder of public test files. Work on copies of them."""
    folder = Path(os.environ.get("XLNN_SHARED", Path(__file__).parents[2] / "shared"))
    if not folder.is_dir():
        pytest.skip("the public test files are missing: point XLNN_SHARED at them")
    return folder.resolve()


@pytest.fixture(scope="session")
def libreoffice(tmp_path_factory):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    return LibreOffice(tmp_path_factory.mktemp("libreoffice"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "libreoffice" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("XLNN_NO_SKIP"):
        report.outcome, report.longrepr = "failed", f"Skipping is not allowed: {report.longrepr}"
    return report
