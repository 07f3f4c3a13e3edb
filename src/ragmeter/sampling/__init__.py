"""Picks the questions that are worth a reviewer's time."""
