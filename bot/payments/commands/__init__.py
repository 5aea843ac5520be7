"""The chat's commands and buttons for payments."""
