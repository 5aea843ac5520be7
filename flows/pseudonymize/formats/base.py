"""What every format offers: the text of a file, and the file again with that text edited."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set

from flows.pseudonymize.spans import Passage, Span
from flows.pseudonymize.tokens import Edit, edited
from flows.text import Refusal, Text, _

MAX_MILLION_CHARACTERS = 20
MAX_MILLION_PASSAGES = 2

type Edits = Mapping[int, Sequence[Edit]]  # by the index of the passage


class Document(ABC):
    """An opened file. Opening the same bytes again gives the same passages in the same order."""

    suffix = ""  # of the written file, where the format decides it
    encoding = ""  # of a text file
    page_count = 0  # where the result has pages
    respells = False  # whether restoring may give the same content in other bytes

    def __init__(self) -> None:
        self.passages: list[Passage] = []
        # Strings that can't hold a token, such as link targets and bookmarks, are kept or dropped whole.
        self.slugs: set[str] = set()
        self.notes: list[Text] = []
        self.pictures: dict[str, int] = {}  # the token of each that is covered, and its page
        self.previews: list[bytes] = []  # of the first pages, once they are written
        self._characters = 0

    def add(self, text: str, label: str = "") -> None:
        self.passages.append(Passage(text, label))
        self._characters += len(text)
        check_size(self._characters, len(self.passages))

    def inner_cells(self) -> Iterable[tuple[int, int, Passage]]:
        """Pieces of passages, by index and offset, to be read once more under their own labels."""
        return ()

    def table_cells(self) -> Iterable[tuple[int, int, Passage]]:
        """All that stands under a header or a key, by index and offset."""
        return ((index, 0, passage) for index, passage in enumerate(self.passages) if passage.label)

    def other_readings(self) -> list[Passage]:
        """Words of the first passage in another order, in which they may have been meant."""
        return []

    def in_first_passage(self, reading: int, span: Span) -> Iterable[Span]:
        return ()

    def misread(self) -> Iterable[Span]:
        """What the first passage may have wrong, so that no detector can judge it."""
        return ()

    def note(self, text: Text) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def new_text(self, index: int, edits: Edits) -> str:
        return edited(self.passages[index].text, edits.get(index, ()))

    @abstractmethod
    def write(self, edits: Edits, dropped: Set[str]) -> bytes:
        """The file with its passages edited and without the dropped slugs. Call it once."""

    @abstractmethod
    def preview(self, edits: Edits, dropped: Set[str]) -> str:
        """The text of that file, for a person to read."""


def check_size(characters: int, passages: int) -> None:
    if characters > MAX_MILLION_CHARACTERS * 10**6 or passages > MAX_MILLION_PASSAGES * 10**6:
        raise Refusal(
            _(
                "This file holds over {characters} million characters or {cells} million cells. "
                "Split it into smaller ones.",
                characters=MAX_MILLION_CHARACTERS,
                cells=MAX_MILLION_PASSAGES,
            )
        )
