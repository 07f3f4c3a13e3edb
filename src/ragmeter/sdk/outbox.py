"""A bounded buffer, and the thread that empties it into the logger."""

import atexit
import logging
import os
import random
import sys
import threading
import time
from collections import Counter, deque
from functools import cache
from typing import NamedTuple
from weakref import WeakSet

from ragmeter.errors import Unavailable
from ragmeter.sdk.transport import (
    BATCH_BYTES,
    FEEDBACK,
    INTERACTIONS,
    MAX_ITEM_BYTES,
    TOO_LARGE,
    Transport,
    fits,
)

_LINGER_SECONDS = 0.2
_IDLE_SECONDS = 60
_MAX_PAUSE_SECONDS = 10
_EXIT_PATIENCE_SECONDS = 3
_WARNING_GAP_SECONDS = 60

_log = logging.getLogger("ragmeter")
_warned: dict[str, float] = {}
_outboxes: WeakSet["Outbox"] = WeakSet()


class Stats(NamedTuple):
    """Interactions and feedback, counted since this process began."""

    sent: int
    pending: int
    # By reason: buffer_full, invalid, refused (by the logger) or exit.
    dropped: dict[str, int]


def warn(topic: str, message: str) -> None:
    """At most once a minute for each topic, so that an outage cannot flood the app's log."""
    now = time.monotonic()
    if now >= _warned.get(topic, now):
        _warned[topic] = now + _WARNING_GAP_SECONDS
        _log.warning("ragmeter: %s", message)


class Outbox:
    def __init__(self, transport: Transport, max_bytes: int) -> None:
        self._transport = transport
        self._max_bytes = max_bytes
        self._reset()
        _outboxes.add(self)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._hurry = threading.Event()
        self._waiting: deque[tuple[str, bytes]] = deque()
        self._running = False
        # These include the batch that is being sent.
        self._bytes = self._added = self._finished = 0
        self._sent = 0
        self._dropped: Counter[str] = Counter()
        self._abandoned = 0

    def put(self, path: str, item: bytes) -> None:
        """Never waits. When the buffer is full, the new item is the one dropped."""
        if len(item) > MAX_ITEM_BYTES:
            self.drop("invalid", TOO_LARGE)
            return
        with self._changed:
            if has_room := self._bytes + len(item) <= self._max_bytes:
                if not self._running:
                    self._start()
                self._waiting.append((path, item))
                self._bytes += len(item)
                self._added += 1
                if len(self._waiting) == 1:
                    self._changed.notify_all()
        if not has_room:
            self.drop("buffer_full", "the buffer is full")

    def drop(self, reason: str, detail: str, count: int = 1) -> None:
        with self._changed:
            self._dropped[reason] += count
            total = self._dropped.total()
        warn(reason, f"dropped {count} ({total} so far): {detail}")

    def flush(self, timeout: float) -> bool:
        with self._changed:
            target = self._added
            if self._finished < target:
                self._hurry.set()
            return self._changed.wait_for(lambda: self._finished >= target, timeout)

    def stats(self) -> Stats:
        with self._changed:
            return Stats(self._sent, self._added - self._finished, dict(self._dropped))

    def _start(self) -> None:
        threading.Thread(target=self._run, name="ragmeter", daemon=True).start()
        self._running = True
        _drain_when_worker_ends(os.getpid())

    def _run(self) -> None:
        while batch := self._next_batch():
            # Interactions go first, since feedback may be about one of them.
            for path in (INTERACTIONS, FEEDBACK):
                if items := [item for its_path, item in batch if its_path == path]:
                    self._deliver(path, items)
            with self._changed:
                self._bytes -= sum(len(item) for _, item in batch)
                self._finished += len(batch)
                if not self._waiting:
                    self._hurry.clear()
                self._changed.notify_all()

    def _next_batch(self) -> list[tuple[str, bytes]]:
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, _IDLE_SECONDS):
                self._running = False
                return []
        if self._bytes < BATCH_BYTES:
            self._hurry.wait(_LINGER_SECONDS)
        batch: list[tuple[str, bytes]] = []
        size = 0
        with self._changed:
            while self._waiting and fits(len(batch), size := size + len(self._waiting[0][1])):
                batch.append(self._waiting.popleft())
        return batch

    def _deliver(self, path: str, items: list[bytes]) -> None:
        """Retries while the logger is down. Items keep their ids, so none is counted twice."""
        pause = 0.1
        while True:
            try:
                refusals = self._transport.post(path, items).refusals
                break
            except Unavailable as error:
                warn("unavailable", f"{error}; keeping what is logged, and trying again")
                self._hurry.clear()
                self._hurry.wait(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, _MAX_PAUSE_SECONDS)
            except Exception as error:
                self.drop("refused", str(error), len(items))
                return
        with self._changed:
            self._sent += len(items) - len(refusals)
        if refusals:
            self.drop("refused", f"the logger says: {refusals[0].reason}", len(refusals))

    def _drain(self) -> None:
        """Sends for as long as the logger keeps taking batches."""
        while (finished := self._finished) < self._added > self._abandoned:
            if not self.flush(_EXIT_PATIENCE_SECONDS) and self._finished == finished:
                unsent = self._added - max(finished, self._abandoned)
                self._abandoned = self._added
                self.drop("exit", "the logger did not answer before the process ended", unsent)


@atexit.register
def _drain_all() -> None:
    for outbox in list(_outboxes):
        outbox._drain()


@cache
def _drain_when_worker_ends(process_id: int) -> None:
    """A `multiprocessing` worker ends without running `atexit`. Cached, to register once."""
    if multiprocessing := sys.modules.get("multiprocessing.util"):
        multiprocessing.Finalize(None, _drain_all, exitpriority=0)


def _after_fork() -> None:
    """The child has no sending thread, and what is buffered is the parent's to send."""
    for outbox in _outboxes:
        outbox._reset()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
