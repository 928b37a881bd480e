"""Pieces of work, derived from events and git."""
