"""The bases that a user can choose."""
