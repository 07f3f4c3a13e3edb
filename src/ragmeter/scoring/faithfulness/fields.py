"""Checks of a claim against fields that say yes or no, and against a week's opening hours."""

import re
from collections import Counter
from dataclasses import dataclass

from ragmeter.scoring.faithfulness.source import Passage, Source
from ragmeter.scoring.faithfulness.wording import Wording, negation_at
from ragmeter.text.korean import is_hangul
from ragmeter.text.quantities import CLOCK, are_equal
from ragmeter.text.records import Flag
from ragmeter.text.terms import terms, word_terms

# A negation reaches to the next of these.
_SCOPE_BREAK = re.compile(
    r";|\b(?:but|however|although|though|while|whereas|yet|despite|which)\b"
    r"|(?:,|\band) (?=(?:its?|they|their|the \w+|there|is|are|has|have|does|do|offers?|provides?) )"
    r"|(?<=지만|으나|는데)|(?<=[고며]) |\blots? of\b|(?<=available),",
    re.IGNORECASE,
)
_NEGATED_AFTER = re.compile(r"\b(?:is|are|was|were)(?: not|n't| un)|[가-힣]")
_SWITCHED_OFF = re.compile(
    r"\b(?:is|are|been) (?:(?:turned|switched) )?(?:off|disabled)\b|꺼져|비활성"
)
_UNCERTAIN = re.compile(r"information|unknown|unclear|specif|mention|listed|not provided|정보")
HYPHENATED = re.compile(r"\b([A-Za-z]{1,20}+)-([A-Za-z]{1,20})")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = re.compile(
    rf"({'|'.join(_DAYS)})s?(?: ?(?:to|through|thru|until|[-–]) ?({'|'.join(_DAYS)}))?"
    r"|(weekdays?)|(weekends?)|(daily|every ?day|(?:seven|7) days a week)"
)
_OPENING = re.compile(r"open|operat|hours")
_EXCEPTION = re.compile(r"closed|except|vary|varie|extended|shorter|longer|later|earlier")
_MOST_FLAGS = 200


@dataclass(slots=True)
class FieldFindings:
    agreeing: int = 0
    # The claim says yes where the field says no, or the reverse.
    opposed: int = 0
    # The claim says yes or no where the field is null.
    unknown: int = 0
    # Of those two kinds, the ones that no prose in the contexts speaks of either.
    unbacked: int = 0
    wrong_days: int = 0
    evidence: Passage | None = None


def _key_terms(key: str) -> set[str]:
    """A key such as 조식포함 is two words, which a sentence sets apart."""
    return set(terms(f"{key[:2]} {key[2:]}" if len(key) == 4 and is_hangul(key[0]) else key))


class Fields:
    def __init__(self, source: Source) -> None:
        self._source = source
        keyed = [each for each in source.passages if each.segment.key]
        flagged = [each for each in keyed if each.segment.flag][:_MOST_FLAGS]
        keys = {each.segment.key: _key_terms(each.segment.key) for each in flagged}
        # A word that several keys share, such as "is" or "restaurant", names none of them.
        uses = Counter(term for named in keys.values() for term in named)
        self._flags: dict[str, tuple[set[str], str, list[Passage]]] = {}
        for passage in flagged:
            key = passage.segment.key
            named = {term for term in keys[key] if uses[term] == 1} or keys[key]
            joined = word_terms("".join(key.lower().split()[-2:]))
            self._flags.setdefault(key, (named, "".join(joined), []))[2].append(passage)
        self._triggers = {
            term for named, joined, _ in self._flags.values() for term in (*named, joined)
        }
        hours = [each for each in keyed if each.segment.key.lower() in _DAYS]
        self._hours = {each.segment.key.lower(): each for each in hours}
        if len(self._hours) < len(hours):
            self._hours = {}

    def check(self, claim: Wording) -> FieldFindings:
        findings = FieldFindings()
        text = HYPHENATED.sub(r"\1\2 \1 \2", claim.text) if "-" in claim.text else claim.text
        if not self._triggers.isdisjoint(claim.terms if text == claim.text else terms(text)):
            for scope in _SCOPE_BREAK.split(text):
                negation = 0 if _SWITCHED_OFF.search(scope) else negation_at(scope)
                if negation > 0 and not _NEGATED_AFTER.search(scope):
                    self._check_flags(findings, claim, scope[:negation], Flag.YES)
                    scope = scope[negation:]
                said = Flag.UNKNOWN if _UNCERTAIN.search(scope) else Flag.NO
                self._check_flags(findings, claim, scope, said if negation >= 0 else Flag.YES)
        if self._hours:
            self._check_hours(findings, claim)
        return findings

    def _check_flags(self, findings: FieldFindings, claim: Wording, text: str, said: Flag) -> None:
        mentioned = set(terms(text))
        if self._triggers.isdisjoint(mentioned):
            return
        for named, joined, passages in self._flags.values():
            if not (joined in mentioned or (named and named <= mentioned)):
                continue
            # Where several rows have the field, the claim's words say which row is meant.
            passage = max(passages, key=lambda each: len(each.terms & claim.terms))
            flag = passage.segment.flag
            if flag is said or (said is Flag.UNKNOWN and flag is Flag.NO):
                findings.agreeing += 1
                continue
            findings.unknown += flag is Flag.UNKNOWN
            findings.opposed += flag is not Flag.UNKNOWN
            findings.unbacked += not self._in_prose(named)
            findings.evidence = findings.evidence or passage

    def _in_prose(self, named: set[str]) -> bool:
        found = self._source.search(named, limit=3)
        return any(not each.segment.key and named <= each.terms for each in found)

    def _check_hours(self, findings: FieldFindings, claim: Wording) -> None:
        text = claim.text.lower()
        if not _OPENING.search(text) or "da" not in text:
            return
        times = [each for each in claim.quantities if each.kind == CLOCK]
        days: set[str] = set()
        for first, last, weekdays, weekend, daily in _DAY.findall(text):
            if first:
                start = _DAYS.index(first)
                days.update(
                    (_DAYS * 2)[start : start + 1 + (_DAYS.index(last or first) - start) % 7]
                )
            else:
                days.update(
                    _DAYS if daily else _DAYS[:5] if weekdays and not weekend else _DAYS[5:]
                )
        for day in sorted(days):
            passage = self._hours.get(day)
            hours = passage.wording.quantities if passage else []
            is_open = len({each.size for each in hours}) > 1
            if is_open and len(times) > 1:
                is_right = all(any(are_equal(time, each) for time in times) for each in hours)
            else:
                is_right = is_open
            if not is_right and not _EXCEPTION.search(text):
                findings.wrong_days += 1
                findings.evidence = findings.evidence or passage
