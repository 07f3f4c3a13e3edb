"""Sentences, terms, numbers and languages, without a model and in time linear in the text."""
