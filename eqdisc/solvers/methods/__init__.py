"""The solvers that users name."""
