"""All that the bot knows about pseudonymization. `door.py` is what the rest of it gets to see."""
