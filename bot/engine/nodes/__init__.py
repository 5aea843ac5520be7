"""Where nodes run, and what bounds them. A custom flow's run in a process that can be killed."""
