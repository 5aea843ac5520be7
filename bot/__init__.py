"""The Signoff bot: Telegram chat, the engine that runs threads, and their storage."""
