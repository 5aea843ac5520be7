"""Users' own graphs as flows."""
