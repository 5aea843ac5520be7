"""Advancing threads: claim a due one, invoke its graph, and write down how that came out."""
