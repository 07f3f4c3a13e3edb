"""Turns the steps of a run, from a callback or from a trace's spans, into interactions."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from ragmeter.sdk.payloads import Turns

Kind = Literal["chain", "retrieval", "rerank", "llm", "tool"]
Contexts = list[dict[str, Any]]

_LONGEST_BARE_QUESTION = 500


@dataclass(eq=False)
class Step:
    id: str
    parent: str | None
    kind: Kind
    # In seconds since 1970.
    start: float
    end: float = 0
    question: str = ""
    question_hidden: bool = False
    history: Turns = field(default_factory=list)
    answer: str = ""
    contexts: Contexts = field(default_factory=list)
    tokens: dict[str, int] = field(default_factory=dict)
    # An interaction's field, such as tenant, with the rank of its source (lowest wins) and value.
    labels: dict[str, tuple[int, str]] = field(default_factory=dict)
    # Why what the step found cannot be known, such as `hidden_content`.
    flaw: str | None = None
    failed: bool = False
    # Whether its parent ran in another process, which may send no spans.
    remote_parent: bool = False


@dataclass
class Exchange:
    """One question's share of a run."""

    first_step: str
    fields: dict[str, Any]
    # Why it makes no interaction.
    flaw: str | None


class _Tree:
    def __init__(self, steps: Iterable[Step]) -> None:
        self.by_id = {step.id: step for step in steps}
        children = defaultdict(list)
        for step in sorted(self.by_id.values(), key=lambda step: (step.start, step.id)):
            children[step.parent if step.parent in self.by_id else None].append(step)
        # Outermost first. Steps that are each other's parents are never reached.
        self.steps = list(children[None])
        # Each step's outermost enclosing retrieval, and the outermost step that knew a question.
        self.retrieval: dict[str | None, Step | None] = {}
        self.asker: dict[str | None, Step | None] = {}
        for step in self.steps:
            self.steps += children[step.id]
            own = step if step.kind == "retrieval" else None
            self.retrieval[step.id] = self.retrieval.get(step.parent) or own
            self.asker[step.id] = self.asker.get(step.parent) or (step if step.question else None)
        # A model that a retriever calls rewrites queries or filters passages: it answers nothing.
        self.writers = {s for s in self.steps if s.kind == "llm" and not self.retrieval[s.id]}
        self.writes = self._enclosing(self.writers)
        self.retrieves = self._enclosing(s for s in self.steps if s.kind == "retrieval")

    def _enclosing(self, inner: Iterable[Step]) -> set[str | None]:
        ids: set[str | None] = {step.id for step in inner}
        for step in reversed(self.steps):
            if step.id in ids:
                ids.add(step.parent)
        return ids


def exchanges_in(steps: Iterable[Step]) -> list[Exchange]:
    """One for each outermost chain that was asked something and retrieved, in order."""
    tree = _Tree(steps)
    groups: dict[Step | None, list[Step]] = {None: []}
    for step in tree.steps:
        asker = tree.asker[step.id]
        whole = (
            asker is not None
            and asker.kind == "chain"
            and asker.id in tree.retrieves
            and (asker.id in tree.writes or not tree.writers)
        )
        groups.setdefault(asker if whole else None, []).append(step)
    outside = groups.pop(None)
    shared = _labels(outside, {})
    chosen = list(groups.values())
    if any(step.kind == "retrieval" for step in outside) or (outside and not chosen):
        chosen.append(outside)
    chosen.sort(key=lambda group: group[0].start)
    return [_exchange(group, tree, shared) for group in chosen]


def _exchange(steps: list[Step], tree: _Tree, shared: dict[str, tuple[int, str]]) -> Exchange:
    retrievals = [step for step in steps if tree.retrieval[step.id] is step]
    retrievals.sort(key=lambda step: step.end)
    writers = sorted((step for step in steps if step in tree.writers), key=lambda step: step.end)
    sources = _sources(steps, retrievals, tree)
    contexts = _contexts(sources, retrievals)
    query = retrievals[0].question if retrievals else ""
    asker = _asker(tree.asker[(retrievals or steps)[0].id], writers)
    answer = _answer(steps, retrievals, writers, contexts, tree)
    contexts += [
        {"text": step.answer, "kind": "tool"}
        for step in steps
        if step.kind == "tool" and step.answer and step.id not in tree.retrieves
    ]
    start = min((step.start for step in steps if step.start), default=None)
    fields: dict[str, Any] = {
        "time": datetime.fromtimestamp(start, UTC) if start else None,
        "latency_seconds": max(0, max(step.end for step in steps) - start) if start else None,
        "question": asker.question if asker else "",
        "history": asker.history if asker else [],
        "retrieval_query": query if query and asker and query != asker.question else None,
        "answer": answer,
        "contexts": contexts,
        **_tokens(steps),
    }
    for name, (_, value) in _labels(steps, shared).items():
        if name.startswith("scope."):
            fields.setdefault("scope", {})[name.removeprefix("scope.")] = value
        else:
            fields[name] = value

    flaws = [step.flaw for step in sources]
    if steps[0].failed or (not answer and any(step.failed for step in steps)):
        flaws.append("failed")
    if not asker:
        hidden = any(step.question_hidden for step in steps)
        flaws.append("hidden_content" if hidden else "no_question")
    return Exchange(steps[0].id, fields, next(filter(None, flaws), None))


def _sources(steps: list[Step], retrievals: list[Step], tree: _Tree) -> list[Step]:
    """The steps whose documents were used: a reranker stands for the retrievals before it."""
    rerankers = [step for step in steps if step.kind == "rerank"]
    used: list[Step] = []
    for step in sorted(
        retrievals + rerankers,
        key=lambda s: ((tree.retrieval[s.id] or s).end, s.kind == "rerank", s.end),
    ):
        if step.kind == "rerank" and used:
            used.pop()
            while used and used[-1].kind == "retrieval":
                used.pop()
        used.append(step)
    return used


def _contexts(sources: list[Step], retrievals: list[Step]) -> Contexts:
    """Each once. What a reranker leaves out of a document comes from the retrieval."""
    known = {
        (name, context[name]): _given(context)
        for step in retrievals
        for context in step.contexts
        for name in ("id", "text")
        if context.get(name)
    }
    contexts: dict[tuple[Any, Any], dict[str, Any]] = {}
    for context in (context for step in sources for context in step.contexts):
        name = "id" if context.get("id") else "text"
        whole = known.get((name, context.get(name)), {}) | _given(context)
        contexts.setdefault((whole.get("id"), whole.get("text")), whole)
    return list(contexts.values())


def _given(context: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in context.items() if value not in (None, "")}


def _asker(outermost: Step | None, writers: list[Step]) -> Step | None:
    """With no chain's input to go by, a model's plain one-line message beats a rewritten query."""
    writer = next((step for step in reversed(writers) if step.question), None)
    if outermost is None or writer is None:
        return outermost or writer
    is_bare = "\n" not in writer.question and len(writer.question) <= _LONGEST_BARE_QUESTION
    if outermost.kind != "chain" and is_bare and outermost.question not in writer.question:
        return writer
    return outermost


def _answer(
    steps: list[Step], retrievals: list[Step], writers: list[Step], contexts: Contexts, tree: _Tree
) -> str:
    """What the outermost chain returned, or else what the last model wrote after retrieval."""
    for step in steps:
        encloses = step.id in tree.retrieves or not retrievals
        if step.kind != "chain" or not step.answer or not encloses or tree.retrieval[step.id]:
            continue
        if writers and step.id in tree.writes:
            return step.answer
        # An inner chain that only joins the passages has not answered.
        joins = bool(contexts) and all((c.get("text") or "\0") in step.answer for c in contexts[:5])
        if not writers and not (step.parent and joins):
            return step.answer
    retrieved = retrievals[0].end if retrievals else 0
    return next((s.answer for s in reversed(writers) if s.answer and s.end >= retrieved), "")


def _tokens(steps: list[Step]) -> dict[str, int]:
    """Some instrumentors repeat a call's counts on the span that wraps it."""
    totals: dict[str, int] = defaultdict(int)
    counted: set[str | None] = set()
    for step in steps:
        if step.parent not in counted:
            for name, count in step.tokens.items():
                totals[name] += count
        if step.tokens or step.parent in counted:
            counted.add(step.id)
    return totals


def _labels(steps: list[Step], outer: dict[str, tuple[int, str]]) -> dict[str, tuple[int, str]]:
    best: dict[str, tuple[int, str]] = {}
    for labels in (*(step.labels for step in steps), outer):
        for name, label in labels.items():
            if name not in best or label[0] < best[name][0]:
                best[name] = label
    return best
