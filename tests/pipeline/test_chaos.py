import pytest

from benchmarks.chaos import run
from tests.support import require_program


@pytest.mark.timeout(900)
def test_nothing_is_lost_or_counted_twice_through_every_kind_of_fault():
    require_program("java")
    audit = run(count=1000, seed=1, seconds_apart=1.5)
    assert audit.acknowledged == 1000
    assert audit.passed, audit
