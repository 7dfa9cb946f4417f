"""What `validate` and `stability` repeat: a way from rows to equations."""
