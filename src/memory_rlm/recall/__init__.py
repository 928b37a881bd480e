"""Search, ranking and briefings."""
