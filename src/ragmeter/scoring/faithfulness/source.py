"""An interaction's contexts as passages of about a sentence, indexed by their terms."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from ragmeter.models.interaction import Interaction
from ragmeter.scoring.faithfulness.wording import Wording
from ragmeter.text.language import UNDETERMINED, detect_language
from ragmeter.text.quantities import Quantity
from ragmeter.text.records import Segment
from ragmeter.text.segments import split_segments

# These bound the work for one claim, so that time grows with the input and not with its square.
_RARE = 40
_SCANNED = 1000
_CANDIDATES = 8
_CONVERSATION_LENGTH = 4000
_TOPIC_WEIGHT = 0.4
STEM_PREFIX = 5


class Passage:
    __slots__ = ("context_id", "place", "segment", "terms", "wording")

    def __init__(self, place: int, context_id: str, segment: Segment, heading: set[str]) -> None:
        self.place = place
        self.context_id = context_id
        self.segment = segment
        self.wording = Wording(segment.text)
        # With those of its heading.
        self.terms = self.wording.terms | heading if heading else self.wording.terms


class Source:
    def __init__(self, interaction: Interaction) -> None:
        self._interaction = interaction
        self.passages: list[Passage] = []
        self.places: dict[str, list[int]] = {}
        self.headings = {"": Wording("")}
        places: dict[str, list[int]] = defaultdict(list)
        for name, context in zip(interaction.context_ids(), interaction.contexts, strict=True):
            for segment in split_segments(context.text):
                if segment.heading not in self.headings:
                    self.headings[segment.heading] = Wording(segment.heading)
                place = len(self.passages)
                passage = Passage(place, name, segment, self.headings[segment.heading].terms)
                self.passages.append(passage)
                for term in passage.terms:
                    places[term].append(place)
        self.places = dict(places)
        self.has_fields = any(passage.segment.key for passage in self.passages)

    @cached_property
    def conversation(self) -> Wording:
        """What the user said. An answer may repeat it, though it proves nothing."""
        said = [turn.content for turn in self._interaction.history if turn.role == "user"]
        text = " ".join([*said, self._interaction.question])[-_CONVERSATION_LENGTH:]
        return Wording(" ".join(unicodedata.normalize("NFKC", text).split()))

    @cached_property
    def languages(self) -> set[str]:
        found = {detect_language(context.text) for context in self._interaction.contexts}
        return found - {UNDETERMINED}

    @cached_property
    def prefixes(self) -> set[str]:
        return {term[:STEM_PREFIX] for term in self.places}

    @cached_property
    def quantities(self) -> dict[str, list[Quantity]]:
        """A few of the quantities of each term and of each kind."""
        found: dict[str, dict[tuple[str, str, str], Quantity]] = defaultdict(dict)
        for wording in chain((each.wording for each in self.passages), self.headings.values()):
            for quantity in wording.quantities:
                identity = quantity.term, quantity.kind, str(quantity.size)
                for key in (quantity.term, quantity.kind):
                    if len(found[key]) < _RARE:
                        found[key].setdefault(identity, quantity)
        return {key: list(each.values()) for key, each in found.items()}

    @cached_property
    def is_latin(self) -> bool:
        return max(self.places, default="") < "\u0370"

    def search(
        self, terms: Iterable[str], topic: Iterable[str] = (), limit: int = _CANDIDATES
    ) -> list[Passage]:
        """The passages that share the most with `terms`, best first; `topic` counts for less."""
        shares = dict.fromkeys(topic, _TOPIC_WEIGHT) | dict.fromkeys(terms, 1.0)
        scores: dict[int, float] = defaultdict(float)
        common: dict[str, float] = {}
        # Sorted, since a sum of floats depends on its order and a set's order on the process.
        for term in sorted(shares.keys() & self.places.keys()):
            places = self.places[term]
            weight = shares[term] * math.log1p(len(self.passages) / len(places))
            if len(places) > _RARE:
                common[term] = weight
                continue
            for place in places:
                scores[place] += weight
        if common:
            for place in self._holding_most(list(common)):
                scores.setdefault(place, 0.0)
            for place in scores:
                held = self.passages[place].terms
                scores[place] += sum(weight for term, weight in common.items() if term in held)
        passages = self.passages
        # Of two that share as much, the shorter says less else.
        ranked = sorted(
            [(0.002 * len(passages[at].terms) - score, at) for at, score in scores.items()]
        )
        return [passages[at] for _, at in ranked[:limit]]

    def _holding_most(self, terms: list[str]) -> list[int]:
        rarest, *others = sorted(terms, key=lambda term: len(self.places[term]))
        places = self.places[rarest][:_SCANNED]
        for term in others:
            if len(places) <= _CANDIDATES:
                break
            places = [at for at in places if term in self.passages[at].terms] or places
        return places[:_CANDIDATES]
