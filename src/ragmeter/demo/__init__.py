"""A small RAG app for a fictional product, and the demo that watches it ship a bad release."""
