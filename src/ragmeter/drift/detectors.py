"""All of one app's detectors. The monitor and `ragmeter drift` both feed this class."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from ragmeter.drift.mix import Mix
from ragmeter.drift.panel import Change, Panel, Rules
from ragmeter.drift.records import Alarm, Summary
from ragmeter.drift.series import Series
from ragmeter.drift.signals import Observation, Signal, type_name
from ragmeter.models.evaluation import QuestionType, Tier

OTHER = "other"

_BUILT_IN = frozenset({*map(str, QuestionType), OTHER})
# Two versions score side by side during a rolling update, and a rollback brings one back.
_VERSIONS_KEPT = 3
_RETIRED_AFTER = 200
_TRAFFIC_HALVES_AT = 10_000


@dataclass(slots=True)
class Detectors:
    """Plain data, so that its JSON is its whole state."""

    app: str
    panels: list[Panel] = field(default_factory=list)
    mix: Mix = field(default_factory=Mix)
    traffic: dict[str, float] = field(default_factory=dict)

    def add(self, seen: Observation, rules: Rules) -> list[Change]:
        """Takes each evaluation once, and sets its question type to the one it counts under."""
        name = seen.question_type = self._known_type(seen.question_type, rules)
        self.traffic[name] = self.traffic.get(name, 0) + 1
        if self.traffic[name] >= _TRAFFIC_HALVES_AT:
            self.traffic = {each: rows / 2 for each, rows in self.traffic.items()}
        changes: list[Change] = []
        if seen.bad:
            changes += self._choose_panel(seen)
            changes += self.panels[0].add(self.app, seen, rules)
        changes += self.mix.add(self.app, seen, self._faithfulness(), rules)
        return changes

    def accept(self, alarm: Alarm, time: float, rules: Rules) -> list[Change]:
        if alarm.signal is Signal.MIX:
            return self.mix.accept(time)
        return [
            change
            for panel in self.panels
            if panel.version == alarm.scorer_version and alarm.signal in panel.series
            for change in panel.accept(alarm.question_type, alarm.signal, time, rules)
        ]

    def summary(self, rules: Rules) -> Summary:
        panels = filter(None, map(self._latest, (Tier.FULL, Tier.SCREEN)))
        series = [state for panel in panels for state in panel.states(self.traffic, rules)]
        series += [
            each.state(name, Signal.MIX, rules.mix) for name, each in self.mix.shares.items()
        ]
        return Summary(series, dict(self.traffic), *self.mix.split(self._faithfulness()))

    def _known_type(self, name: str, rules: Rules) -> str:
        name = type_name(name) or OTHER
        if name in self.traffic or name in _BUILT_IN:
            return name
        return bounded(name, self.traffic.keys() - _BUILT_IN, rules.settings.max_custom_types)

    def _latest(self, tier: Tier) -> Panel | None:
        return next((panel for panel in self.panels if panel.tier is tier), None)

    def _faithfulness(self) -> Mapping[str, Series]:
        panel = self._latest(Tier.FULL)
        return panel.series.get(Signal.FAITHFULNESS, {}) if panel else {}

    def _choose_panel(self, seen: Observation) -> list[Change]:
        """Puts the observation's panel first, and retires those of scorers that have gone."""
        chosen = None
        kept: list[Panel] = []
        ended: list[Change] = []
        versions = 1
        for panel in self.panels:
            if panel.tier is seen.tier:
                if panel.version == seen.scorer_version:
                    chosen, panel.idle = panel, 0
                    continue
                panel.idle += 1
                versions += 1
                if panel.idle == _RETIRED_AFTER or versions > _VERSIONS_KEPT:
                    ended += panel.retire(seen.time)
                if versions > _VERSIONS_KEPT:
                    continue
            kept.append(panel)
        self.panels = [chosen or Panel(seen.tier, seen.scorer_version), *kept]
        return ended


def bounded(name: str, known: Collection[str], limit: int) -> str:
    """The name, if it is known or there is room for one more."""
    return name if name in known or len(known) < limit else OTHER
