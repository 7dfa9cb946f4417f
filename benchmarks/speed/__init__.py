"""Timings beside the peers, across features, and at scale."""
