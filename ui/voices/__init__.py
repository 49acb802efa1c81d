"""Choosing, hearing, fetching and cloning voices."""
