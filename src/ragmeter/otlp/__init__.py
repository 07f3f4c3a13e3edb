"""Turns OpenTelemetry traces into interactions."""
