"""Erases a user or a tenant."""
