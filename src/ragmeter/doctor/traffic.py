"""Which fields live traffic lacks, and what each one disables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ragmeter.doctor.findings import ok, warning
from ragmeter.models.evaluation import Evaluation
from ragmeter.models.finding import Finding
from ragmeter.models.interaction import Context, ContextKind, Interaction
from ragmeter.models.replay import ReplayStatus

RECENT_ANSWERS = 1000
# A greeting has no contexts and a visitor no id, so a few gaps are normal.
_NORMAL_SHARE = 0.1


@dataclass(frozen=True)
class _Field:
    name: str
    is_lacking: Callable[[Interaction], bool]
    disables: str
    # Many apps have nothing to put there, so it is only noted, and only if no answer has it.
    is_optional: bool = False


def _retrieved(asked: Interaction) -> list[Context]:
    return [each for each in asked.contexts if each.kind is ContextKind.RETRIEVED]


_FIELDS = (
    _Field(
        "answer",
        lambda asked: not asked.answer.strip(),
        "faithfulness, answer relevance and their alarms",
    ),
    _Field(
        "contexts",
        lambda asked: not asked.contexts,
        "faithfulness, context precision and leak checks",
    ),
    _Field(
        "contexts[].text",
        lambda asked: bool(asked.contexts) and not any(each.text for each in asked.contexts),
        "faithfulness and context precision; the corpus did not have their ids either",
    ),
    _Field(
        "contexts[].id",
        lambda asked: not all(each.id for each in _retrieved(asked)),
        "leak checks by chunk, and golden candidates that name the corpus's chunks",
    ),
    _Field(
        "contexts[].document_id",
        lambda asked: not all(each.document_id for each in _retrieved(asked)),
        "the documents behind an alarm, and candidates that name their documents",
    ),
    _Field(
        "user",
        lambda asked: not asked.user,
        "`ragmeter forget --user`, and the cap on one user's weight in alarms",
    ),
    _Field("release", lambda asked: not asked.release, "naming the release behind an alarm"),
    _Field(
        "tenant", lambda asked: not asked.tenant, "leak checks and `ragmeter forget --tenant`", True
    ),
    _Field("history", lambda asked: not asked.history, "reading a follow-up in context", True),
    _Field(
        "retrieval_query",
        lambda asked: not asked.retrieval_query,
        "replaying the query that your app rewrote",
        True,
    ),
    _Field(
        "reference_answer",
        lambda asked: not asked.reference_answer,
        "context recall and answer correctness, unless a golden sample asks the same",
        True,
    ),
    _Field("latency_seconds", lambda asked: asked.latency_seconds is None, "latency metrics", True),
    _Field(
        "input_tokens, output_tokens",
        lambda asked: asked.input_tokens is None and asked.output_tokens is None,
        "token metrics",
        True,
    ),
)


def check_fields(evaluations: Sequence[Evaluation]) -> Iterator[Finding]:
    by_app: dict[str, list[Evaluation]] = defaultdict(list)
    for evaluation in evaluations:
        by_app[evaluation.app].append(evaluation)
    if not by_app:
        yield warning("traffic", "no answer has been evaluated yet: connect your app to the logger")
    for app, own in sorted(by_app.items()):
        yield from _check_app(app, own)


def _check_app(app: str, evaluations: list[Evaluation]) -> Iterator[Finding]:
    interactions = [each.interaction for each in evaluations if each.interaction]
    total = len(interactions)
    latest = max((each.time for each in evaluations if each.time), default=None)
    when = f", up to {latest:%Y-%m-%d %H:%M} UTC" if latest else ""
    yield ok("traffic", f"recent answers: {len(evaluations):,}{when}", app)
    for field in _FIELDS:
        lacking = sum(map(field.is_lacking, interactions))
        message = f"{lacking:,} of {total:,} lack `{field.name}`, which disables {field.disables}"
        if field.is_optional and 0 < lacking == total:
            yield ok("traffic", f"optional: {message}", app)
        elif not field.is_optional and lacking > _NORMAL_SHARE * total:
            yield warning("traffic", message, app)
    statuses = [each.replay.status for each in evaluations if each.replay]
    if lacking := statuses.count(ReplayStatus.NO_TENANT):
        message = (
            f"{lacking:,} of {len(statuses):,} lack `tenant`, which disables replay and the "
            "diagnosis of retrieval, since the corpus is divided by tenant"
        )
        yield warning("traffic", message, app)
