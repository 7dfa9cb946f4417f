"""Searching for right-hand sides, and choosing between them."""
