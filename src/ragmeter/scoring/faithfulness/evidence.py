"""The choice of the few passages that a claim is read against."""

from ragmeter.scoring.faithfulness.source import Passage, Source

_EVIDENCE_LENGTH = 420
_MOST_SENTENCES = 3
_MOST_FIELDS = 6
_RECORD_FIELDS = 12
# A shorter claim with a term that its best passage lacks has likelier changed it than joined two.
_JOINING_TERMS = 8


def with_records(candidates: list[Passage], source: Source) -> list[Passage]:
    """The candidates, and the other fields of the first two table rows or records among them."""
    if not source.has_fields:
        return candidates
    rows = {each.segment.heading: each for each in reversed(candidates[:3]) if each.segment.key}
    extended = dict.fromkeys(candidates)
    for field in list(rows.values())[-2:]:
        near = source.passages[max(field.place - _RECORD_FIELDS, 0) : field.place + _RECORD_FIELDS]
        extended.update(dict.fromkeys(each for each in near if _same_record(each, field)))
    return list(extended)


def _same_record(one: Passage, other: Passage) -> bool:
    return bool(one.segment.key) and one.segment.heading == other.segment.heading


def cover(wanted: set[str], candidates: list[Passage]) -> list[Passage]:
    """The best candidate, and then whichever adds the most that is still wanted."""
    chosen = candidates[:1]
    room, is_long = _EVIDENCE_LENGTH, len(wanted) >= _JOINING_TERMS
    while chosen:
        first, last = chosen[0], chosen[-1]
        wanted, room = wanted - last.terms, room - len(last.segment.text)
        if not wanted or len(chosen) >= (_MOST_FIELDS if last.segment.key else _MOST_SENTENCES):
            break
        best, most = None, 0.0
        for passage in candidates:
            gain: float = len(wanted & passage.terms)
            if not gain or len(passage.segment.text) > room:
                continue
            if passage.context_id == first.context_id:
                is_next = abs(passage.place - first.place) == 1
                gain += 0.5 * (is_long or bool(passage.segment.key)) + 0.1 * is_next
                gain += 0.2 * any(_same_record(passage, each) for each in chosen)
            if gain >= 1.5 and gain > most:
                best, most = passage, gain
        if best is None:
            break
        if best.segment.key and wanted.isdisjoint(best.terms - best.wording.terms):
            # The value is in a row that the claim does not name: the named row's is the evidence.
            wanted = wanted - best.terms
            best = _own_field(best, chosen, candidates)
        chosen.append(best)
    return list(dict.fromkeys(chosen))


def _own_field(field: Passage, chosen: list[Passage], candidates: list[Passage]) -> Passage:
    if any(_same_record(field, each) for each in chosen):
        return field
    own = (
        each
        for each in candidates
        if each.segment.key == field.segment.key and _same_record(each, chosen[0])
    )
    return next(own, field)
