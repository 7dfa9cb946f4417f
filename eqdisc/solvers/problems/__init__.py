"""A linear problem, its independent parts, and what any method may ask of one."""
