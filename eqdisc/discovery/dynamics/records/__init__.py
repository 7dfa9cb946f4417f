"""From tables to arrays: runs, the roles of their variables, and noise levels."""
