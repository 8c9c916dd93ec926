"""`--fail-on-skip`, so that a missing server or privilege cannot make CI pass."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="except for lack of a GPU")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    is_skipped = report.skipped and not hasattr(report, "wasxfail")
    if is_skipped and item.config.getoption("--fail-on-skip"):
        reason = report.longrepr[-1]
        if not reason.endswith("no GPU"):
            report.outcome, report.longrepr = "failed", reason
    return report
