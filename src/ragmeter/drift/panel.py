"""The quality detectors of one app, for one tier of one scorer version."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ragmeter.drift.records import Alarm, Clearance, Ending, SeriesState
from ragmeter.drift.sequential import TYPES_BUDGET, WHOLE_APP_BUDGET, WHOLE_APP_LEAD, Tally, Trial
from ragmeter.drift.series import Rule, Series, Watch
from ragmeter.drift.signals import WHOLE_APP, Observation, Signal
from ragmeter.drift.user_cap import UserCap
from ragmeter.models.evaluation import QuestionType, Tier
from ragmeter.settings.drift import DriftSettings

Change = Alarm | Clearance

# The floor is a baseline that is known, not learned.
_CERTAIN = 1e12


@dataclass(frozen=True)
class Rules:
    settings: DriftSettings

    @cached_property
    def one_type(self) -> Rule:
        settings = self.settings
        return Rule(
            threshold=settings.false_alarm_answers / TYPES_BUDGET,
            min_effect=settings.min_effect,
            warmup=settings.warmup_answers,
            capacity=settings.baseline_answers,
        )

    @cached_property
    def not_learning(self) -> Rule:
        return replace(self.one_type, capacity=0)

    @cached_property
    def whole_app(self) -> Rule:
        return replace(
            self.one_type, threshold=self.settings.false_alarm_answers / WHOLE_APP_BUDGET
        )

    @cached_property
    def mix(self) -> Rule:
        # Every answer is an observation of every type's share, so the budget is divided.
        settings = self.settings
        threshold = settings.false_alarm_answers * (
            len(QuestionType) + 1 + settings.max_custom_types
        )
        return replace(self.one_type, threshold=threshold, min_effect=settings.min_mix_effect)

    @cached_property
    def floor(self) -> Tally:
        return Tally(_CERTAIN, _CERTAIN * (1 - self.settings.faithfulness_floor))


@dataclass(slots=True)
class Panel:
    tier: Tier
    version: str
    # The tier's answers since this version last scored one.
    idle: int = 0
    series: dict[Signal, dict[str, Series]] = field(default_factory=dict)
    whole_app: dict[Signal, Watch] = field(default_factory=dict)
    caps: dict[str, UserCap] = field(default_factory=dict)
    # Types whose level under the floor an operator has accepted.
    exempt_from_floor: list[str] = field(default_factory=list)

    def add(self, app: str, seen: Observation, rules: Rules) -> Iterator[Change]:
        question_type = seen.question_type
        if question_type not in self.caps:
            self.caps[question_type] = UserCap()
        if not self.caps[question_type].admits(seen, rules.settings.max_user_share):
            return
        for signal, bad in seen.bad.items():
            series = self._series(signal, question_type)
            if seen.backfill:
                series.learn(bad, seen.time, rules.one_type)
                continue
            yield from self._test(app, signal, series, bad, seen, rules)
            if signal is Signal.FAITHFULNESS and self._floor_applies(question_type, rules):
                floor = self._series(Signal.FAITHFULNESS_FLOOR, question_type)
                floor.baseline = rules.floor
                yield from self._test(app, Signal.FAITHFULNESS_FLOOR, floor, bad, seen, rules)

    def accept(self, question_type: str, signal: Signal, time: float, rules: Rules) -> list[Change]:
        """Accepting the whole app's level accepts every type's."""
        types = self.series.get(signal, {})
        chosen = {name: each for name, each in types.items() if question_type in (name, WHOLE_APP)}
        ended = [name for name, series in chosen.items() if series.alarm]
        if question_type == WHOLE_APP and signal in self.whole_app:
            self.whole_app[signal].dismiss()
        for name, series in chosen.items():
            if signal is Signal.FAITHFULNESS_FLOOR:
                series.dismiss()
            elif series.alarm:
                series.accept()
            else:
                # Its recent level still has the old one in it.
                types[name] = Series()
            is_low = series.recent.count > 0 and series.recent.mean > rules.floor.mean
            exempt = signal is Signal.FAITHFULNESS_FLOOR or (
                signal is Signal.FAITHFULNESS and is_low
            )
            if exempt and name not in self.exempt_from_floor:
                self.exempt_from_floor.append(name)
        return [
            Clearance(name, signal, self.version, time, Ending.ACCEPTED)
            for name in dict.fromkeys([question_type, *ended])
        ]

    def retire(self, time: float) -> Iterator[Change]:
        """Ends the open alarms, which no answer would clear now. The baselines stay."""
        for signal, types in self.series.items():
            for name, watch in [*types.items(), (WHOLE_APP, self.whole_app[signal])]:
                if watch.alarm:
                    watch.dismiss()
                    yield Clearance(name, signal, self.version, time, Ending.NEW_SCORER)

    def states(self, traffic: dict[str, float], rules: Rules) -> Iterator[SeriesState]:
        for signal, types in self.series.items():
            states = [each.state(name, signal, rules.one_type) for name, each in types.items()]
            usable = [state for state in states if not state.warming_up]
            whole = self.whole_app[signal]
            yield SeriesState(
                question_type=WHOLE_APP,
                signal=signal,
                warming_up=not usable,
                baseline=_weighted({each.question_type: each.baseline for each in usable}, traffic),
                baseline_answers=sum(state.baseline_answers for state in states),
                current=_weighted(
                    {each.question_type: each.current for each in usable or states}, traffic
                ),
                drift=whole.drift(rules.whole_app.threshold),
                alarm=whole.alarm,
            )
            yield from states

    def _series(self, signal: Signal, question_type: str) -> Series:
        if signal not in self.series:
            self.series[signal], self.whole_app[signal] = {}, Watch()
        types = self.series[signal]
        if question_type not in types:
            types[question_type] = Series()
        return types[question_type]

    def _in_alarm(self, signal: Signal, question_type: str) -> bool:
        series = self.series.get(signal, {}).get(question_type)
        return series is not None and (series.alarm or self.whole_app[signal].alarm)

    def _floor_applies(self, question_type: str, rules: Rules) -> bool:
        # An open alarm needs answers to clear, and a drop that has paged need not page twice.
        return self._in_alarm(Signal.FAITHFULNESS_FLOOR, question_type) or (
            rules.settings.faithfulness_floor > 0
            and question_type not in self.exempt_from_floor
            and not self._in_alarm(Signal.FAITHFULNESS, question_type)
        )

    def _test(
        self, app: str, signal: Signal, series: Series, bad: float, seen: Observation, rules: Rules
    ) -> Iterator[Change]:
        if series.is_late(seen):
            return
        whole = self.whole_app[signal]
        series.note(bad, seen.diagnosis)
        ratios = None
        if series.alarm:
            if series.recovers(series.baseline, bad, seen, rules.one_type):
                yield self._recovery(seen.question_type, signal, seen)
        else:
            ratios = series.test(
                bad, seen.time, rules.not_learning if whole.alarm else rules.one_type
            )
            if ratios:
                series.blame(seen.release, bad - series.baseline.mean)
            if series.strength >= rules.one_type.threshold:
                yield series.raise_alarm(app, seen.question_type, signal, seen)
                # The type now answers for this evidence, and stays out until it recovers.
                whole.trial = Trial()
                return
        if series.baseline.count < rules.one_type.warmup or whole.is_late(seen):
            return
        if whole.alarm:
            if whole.recovers(series.baseline, bad, seen, rules.one_type):
                yield self._recovery(WHOLE_APP, signal, seen)
        elif ratios:
            # Each answer is weighed against its own type's baseline, so the mix plays no part.
            whole.note(bad, seen.diagnosis)
            whole.trial.evidence.add(ratios, bad, series.baseline.mean, seen.time)
            whole.blame(seen.release, bad - series.baseline.mean)
            if whole.strength >= rules.whole_app.threshold and all(
                whole.strength >= WHOLE_APP_LEAD * each.strength
                for each in self.series[signal].values()
            ):
                yield whole.raise_alarm(app, WHOLE_APP, signal, seen)

    def _recovery(self, question_type: str, signal: Signal, seen: Observation) -> Clearance:
        return Clearance(question_type, signal, self.version, seen.time, Ending.RECOVERED)


def _weighted(levels: dict[str, float | None], traffic: dict[str, float]) -> float | None:
    pairs = [(level, traffic[name]) for name, level in levels.items() if level is not None]
    total = sum(weight for _, weight in pairs)
    return sum(level * weight for level, weight in pairs) / total if total else None
