"""The ways in which a cleared payment leaves. A new one is a file here, and a line in `rail_for`."""
