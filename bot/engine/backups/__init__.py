"""Backing the data up, moving it between databases, and bringing it back."""
