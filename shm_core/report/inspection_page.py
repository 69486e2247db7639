"""report.html."""

from shm_core.records import Result
from shm_core.report.pages import render_page
from shm_core.report.summary import terminal_summary


def inspection_page(result: Result) -> str:
    return render_page(result.asset, {"": terminal_summary(result).splitlines()})
