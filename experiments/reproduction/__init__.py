"""Rebuilding the two papers. Each table or figure is a file in `specs/` and a function that builds it."""
