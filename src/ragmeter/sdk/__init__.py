"""Logs an app's interactions. It needs the standard library alone."""

from ragmeter.sdk.client import Client
from ragmeter.sdk.outbox import Stats
from ragmeter.sdk.traffic import run_traffic
from ragmeter.sdk.transport import Receipt, Refusal, Transport

__all__ = ["Client", "Receipt", "Refusal", "Stats", "Transport", "run_traffic"]
