"""A sentence about a result, with a kind for programs to test."""

from typing import Literal, Self, TypeAlias

NoteKind: TypeAlias = Literal[
    "approximation",
    "basis",
    "constraint",
    "correlated noise",
    "data",
    "errors",
    "excluded",
    "groups",
    "inseparable",
    "no law",
    "other",
    "outliers",
    "pattern",
    "pole",
    "rival",
    "scaling",
    "uneven scatter",
    "unproved",
]


class Note(str):
    """A string with a ``kind``. The wording may change between releases; the kind does not.

    >>> note = Note("Two rows were set aside.", "outliers")
    >>> note, note.kind
    ('Two rows were set aside.', 'outliers')
    """

    kind: NoteKind

    def __new__(cls, text: str, kind: NoteKind = "other") -> Self:
        note = super().__new__(cls, text)
        note.kind = kind
        return note

    @classmethod
    def of(cls, text: str, kind: NoteKind = "other") -> "Note":
        """The text as a note of this kind, unless it is a note already."""
        return text if isinstance(text, Note) else cls(text, kind)

    def about(self, subject: str) -> "Note":
        """The same note, opened by the name of the equation or group that it is about."""
        return Note(f"{subject}: {self}", self.kind)
