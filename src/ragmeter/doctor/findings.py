"""Short ways to make a finding."""

from ragmeter.models.finding import Finding, Severity


def ok(rule: str, message: str, id: str | None = None) -> Finding:
    return Finding(id=id, rule=rule, severity=Severity.OK, message=message)


def warning(rule: str, message: str, id: str | None = None) -> Finding:
    return Finding(id=id, rule=rule, severity=Severity.WARNING, message=message)


def error(rule: str, message: str, id: str | None = None) -> Finding:
    return Finding(id=id, rule=rule, severity=Severity.ERROR, message=message)
