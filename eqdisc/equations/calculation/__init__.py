"""Numbers from an equation: predictions, answers to questions, and their errors."""
