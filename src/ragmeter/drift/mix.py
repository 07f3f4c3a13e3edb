"""The mix of question types: a series for each type's share, from both tiers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ragmeter.drift.panel import Change, Rules
from ragmeter.drift.records import Clearance, Ending
from ragmeter.drift.sequential import Tally
from ragmeter.drift.series import Rule, Series
from ragmeter.drift.signals import Observation, Signal
from ragmeter.drift.user_cap import UserCap

# A mix change is not urgent, and the dozen answers that prove one would overstate it.
_SHORTEST_CHANGE = 100


@dataclass(slots=True)
class Mix:
    """Only a rise alarms, since one type's fall is the others' rise."""

    shares: dict[str, Series] = field(default_factory=dict)
    cap: UserCap = field(default_factory=UserCap)

    def add(
        self, app: str, seen: Observation, faithfulness: Mapping[str, Series], rules: Rules
    ) -> Iterator[Change]:
        if not self.cap.admits(seen, rules.settings.max_user_share):
            return
        if seen.question_type not in self.shares:
            self.shares[seen.question_type] = self._unseen_type()
        rule = rules.mix
        for name, series in self.shares.items():
            is_type = float(name == seen.question_type)
            if seen.backfill:
                series.learn(is_type, seen.time, rule)
            elif not series.is_late(seen):
                series.note(is_type)
                if series.alarm:
                    if series.recovers(series.baseline, is_type, seen, rule):
                        yield Clearance(name, Signal.MIX, "", seen.time, Ending.RECOVERED)
                elif series.test(is_type, seen.time, rule) and _has_moved(series, rule):
                    alarm = series.raise_alarm(app, name, Signal.MIX, seen)
                    # A mix belongs to no scorer.
                    alarm.scorer_version = ""
                    alarm.mix_effect, alarm.quality_effect = self.split(faithfulness)
                    yield alarm

    def accept(self, time: float) -> list[Change]:
        """Shares add up, so the whole mix is learned again."""
        ended = [name for name, series in self.shares.items() if series.alarm]
        self.shares = {}
        return [Clearance(name, Signal.MIX, "", time, Ending.ACCEPTED) for name in ended]

    def split(self, faithfulness: Mapping[str, Series]) -> tuple[float, float] | tuple[None, None]:
        """The change in the app's faithfulness: the part due to the mix, and the rest."""
        types = [
            (share, quality)
            for name, share in self.shares.items()
            if (quality := faithfulness.get(name))
            and min(share.baseline.count, share.recent.count) > 0
            and min(quality.baseline.count, quality.recent.count) > 0
        ]
        before = _normalised([share.baseline.mean for share, _ in types], 1)
        # An alarm's level is fresher than the fading ones, so those fill what it leaves.
        alarmed = [share.recent.mean * share.alarm for share, _ in types]
        rest = [share.recent.mean * (not share.alarm) for share, _ in types]
        rest = _normalised(rest, max(0.0, 1 - sum(alarmed)))
        now = _normalised([a + b for a, b in zip(alarmed, rest, strict=True)], 1)
        if not any(before) or not any(now):
            return None, None
        mix = quality_effect = 0.0
        for (_, quality), old, new in zip(types, before, now, strict=True):
            mix -= (new - old) * quality.baseline.mean
            quality_effect -= new * (quality.recent.mean - quality.baseline.mean)
        return mix, quality_effect

    def _unseen_type(self) -> Series:
        """Its share of all that came before was none."""
        known = next(iter(self.shares.values()), Series())
        return Series(baseline=Tally(known.baseline.count), recent=Tally(known.recent.count))


def _has_moved(share: Series, rule: Rule) -> bool:
    return (
        share.strength >= rule.threshold
        and share.trial.evidence.likeliest_run().count >= _SHORTEST_CHANGE
    )


def _normalised(shares: list[float], to: float) -> list[float]:
    total = sum(shares)
    return [share * to / total for share in shares] if total else shares
