"""Which forms are likely: the known laws, and the prices of the parts of free forms."""
