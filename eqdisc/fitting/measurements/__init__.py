"""The rows that a fit uses: its target, inputs, declared errors and folds."""
