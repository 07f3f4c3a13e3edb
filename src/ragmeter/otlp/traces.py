"""Decides what a trace yields, and whether it should wait for more spans."""

from dataclasses import dataclass, field
from typing import Any

from ragmeter.sdk.steps import Step, exchanges_in

OUTCOMES = (
    *("interaction", "no_retrieval", "no_question", "no_documents", "hidden_content"),
    *("dropped_attributes", "too_large", "failed", "late", "invalid", "erased"),
)


@dataclass
class Assembly:
    interactions: list[dict[str, Any]] = field(default_factory=list)
    # Why the trace, or a question in it, gave no interaction.
    flaws: list[str] = field(default_factory=list)


def assemble(trace_id: str, steps: list[Step], expired: bool, resumed: bool) -> Assembly | None:
    """None if the trace looks unfinished and has not `expired`.

    `resumed` says that other spans of the trace were assembled before. The first interaction of a
    trace has the trace's id.
    """
    retrieved = any(step.kind == "retrieval" for step in steps)
    exchanges = exchanges_in(steps) if retrieved else []
    ids = {None, *(step.id for step in steps)}
    connected = all(step.parent in ids or step.remote_parent for step in steps)
    # A root may end long before the answer that it streams, or before another service reports.
    answered = bool(exchanges) and all(each.fields["answer"] for each in exchanges)
    if not expired and not (connected and answered):
        return None
    if resumed:
        # A straggler is part of a question that has been logged; only a whole new one counts.
        exchanges = [each for each in exchanges if each.fields["answer"]]
    if not exchanges:
        return Assembly(flaws=["late" if resumed else "no_retrieval"])
    assembly = Assembly()
    for position, exchange in enumerate(exchanges):
        if exchange.flaw:
            assembly.flaws.append(exchange.flaw)
        else:
            suffix = f"-{exchange.first_step}" if position or resumed else ""
            assembly.interactions.append(exchange.fields | {"id": trace_id + suffix})
    return assembly
