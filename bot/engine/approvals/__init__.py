"""Questions: what their cards say, and who may sign them."""
