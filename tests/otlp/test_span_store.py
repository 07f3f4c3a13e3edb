from datetime import UTC, datetime, timedelta

from ragmeter.sdk.steps import Step
from ragmeter.store import spans
from ragmeter.store.tombstones import Erasure, add_tombstone

NOW = datetime(2027, 1, 2, tzinfo=UTC)
LATER = NOW + timedelta(seconds=5)


def step(trace, name, **labels):
    labels = {field: (0, value) for field, value in labels.items()}
    return trace, Step(name, None, "chain", 1, question="secret words", labels=labels)


def due(connection, settled, expired=None):
    return {
        trace.id: (sorted(each.id for each in trace.steps), trace.expired, trace.resumed)
        for trace in spans.due_traces(connection, settled, expired, 10)
    }


def test_a_trace_from_its_first_span_until_it_is_forgotten(database):
    with database.write() as connection:
        spans.add_steps(connection, [step("t", "a"), step("t", "a"), step("t", "b")], NOW)
        spans.add_steps(connection, [step("t", "a")], LATER)
        assert due(connection, None) == due(connection, NOW - timedelta(seconds=1)) == {}
        assert due(connection, NOW) == {"t": (["a", "b"], False, False)}
        spans.postpone(connection, ["t"])
        assert due(connection, LATER) == {}
        assert due(connection, LATER, NOW) == {"t": (["a", "b"], True, False)}
        spans.finish(connection, ["t"])
        spans.add_steps(connection, [step("t", "b")], LATER)
        assert due(connection, LATER, LATER) == {}
        spans.add_steps(connection, [step("t", "c")], LATER)
        assert due(connection, LATER) == {"t": (["c"], False, True)}
        spans.finish(connection, ["t"])
        spans.add_steps(connection, [step("open", "a")], NOW)
        spans.prune(connection, LATER + timedelta(seconds=1))
        assert [row.trace_id for row in connection.execute(spans.spans.select())] == ["open"]


def test_erasure_takes_the_whole_trace(database):
    steps = [
        *(step("hers", "a", user="u"), step("hers", "b", tenant="acme"), step("hers", "c")),
        step("elsewhere", "a", user="u", tenant="other"),
    ]
    with database.write() as connection:
        spans.add_steps(connection, steps, NOW)
        assert spans.erase(connection, Erasure(user="u", tenant="acme")) == {"traces": 1}
        assert list(due(connection, NOW)) == ["elsewhere"]
        assert spans.erase(connection, Erasure(user="u")) == {"traces": 1}
        # With no label of its own, it would be assembled as nobody's question.
        spans.add_steps(connection, [step("hers", "late")], NOW)
        spans.finish(connection, ["hers"])
        spans.add_steps(connection, [step("hers", "later")], NOW)
        assert connection.execute(spans.spans.select()).all() == []


def test_a_replayed_trace_of_an_erased_user_is_not_stored(database):
    with database.write() as connection:
        add_tombstone(connection, Erasure(user="u"))
        assert spans.add_steps(connection, [step("hers", "a"), step("his", "a")], NOW) == 0
        root = step("hers", "root", user="u")
        assert spans.add_steps(connection, [root, step("hers", "b")], NOW) == 1
        assert spans.add_steps(connection, [root, step("hers", "c")], NOW) == 0
        assert [row.trace_id for row in connection.execute(spans.spans.select())] == ["his"]
