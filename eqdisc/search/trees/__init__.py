"""Free forms as editable trees, which are fitted in a millisecond."""
