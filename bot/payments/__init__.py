"""All that the bot knows about money. `door.py` is what the rest of it gets to see."""
