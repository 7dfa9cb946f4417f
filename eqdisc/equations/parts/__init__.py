"""The records that a result is made of."""
