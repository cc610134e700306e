"""A pytest plugin that turns every skip into a failure when `CI` is set.

On a contributor's machine, a test whose data set, browser or library is missing skips and says why. In CI the same skip
would hide a test that never runs.
"""

import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    _fail_if_skipped(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    report = yield
    _fail_if_skipped(report)
    return report


def _fail_if_skipped(report):
    is_expected_failure = hasattr(report, "wasxfail")  # pytest reports those as skipped too
    if not os.environ.get("CI") or not report.skipped or is_expected_failure:
        return

    _, _, reason = report.longrepr
    report.outcome = "failed"
    report.longrepr = f"No test may skip in CI. {reason}"
