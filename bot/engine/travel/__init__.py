"""A thread's history, and running it again from a checkpoint."""
