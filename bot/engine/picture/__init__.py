"""A picture of a thread's graph: `tracing` makes a diagram, and `drawing` a PNG of it."""
