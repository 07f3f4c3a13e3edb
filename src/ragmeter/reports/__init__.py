"""The monitoring views, which the console serves and `ragmeter evaluate --report` writes."""

from ragmeter.reports.report import write_report

__all__ = ["write_report"]
