"""What a fit chooses when the rows are drawn again."""
