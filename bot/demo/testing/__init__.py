"""What a user's own tests get from the fixture `signoff_office`. docs/developing.md describes it."""

from bot.demo.chats import Message
from bot.demo.testing.office import Office, Phone, Thread

__all__ = ["Message", "Office", "Phone", "Thread"]
