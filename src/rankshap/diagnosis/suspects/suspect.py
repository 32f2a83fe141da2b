"""A cause that is suspected, with the changes that would show it."""

from collections.abc import Sequence
from dataclasses import dataclass

from rankshap.diagnosis.remedies import Editing, Remedy
from rankshap.edits.edit import Edit


@dataclass(frozen=True, eq=False)
class Suspect:
    """The other attributes are those of a `Finding`.

    Attributes:
        remedies: the one that gains most on the suggesting queries is tested for harm.
        in_a_few: the edit that tests leaning, if it can be made in a few documents while the others stay as they are.
        control: made in the same few documents. What it moves them is not held against the suspect.
        in_all: or else the change to the whole list that tests leaning.
    """

    kind: str
    subject: str
    remedies: Sequence[Remedy]
    in_a_few: Editing | None = None
    control: Editing | None = None
    in_all: Remedy | None = None
    setting: str = ""
    value: str = ""
    terms: Sequence[str] = ()


def in_documents(kind: str, subject: str, edit: Edit, terms: Sequence[str] = ()) -> Suspect:
    """A suspect that one edit of the documents tests for both leaning and harm."""
    remedy = Editing(edit)
    return Suspect(kind, subject, [remedy], in_a_few=remedy, terms=terms)
