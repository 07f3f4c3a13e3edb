"""Calls to an OpenAI-compatible endpoint, and the judge that is built on them."""
