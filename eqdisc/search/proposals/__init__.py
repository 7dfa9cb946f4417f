"""Where candidate forms come from."""
