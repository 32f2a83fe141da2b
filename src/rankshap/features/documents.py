"""A document: its text, with an id and fields."""

from collections.abc import Collection, Mapping
from typing import Self

DocId = str | int
TEXT_FIELD = "text"
FIELD_SEPARATOR = " "


class Document(str):
    """The text of a document, which is its text fields joined by spaces.

    It is a `str`, so a ranker of plain text takes it as it is. A list ranker can also read its id and its fields.

    Attributes:
        text_fields: the names of the fields that make up the text, in order.
        position: its place in the caller's list, which is the order that a list ranker sees.
        native: the LangChain or LlamaIndex object that it was made from, if any.
    """

    _id: DocId
    _fields: Mapping[str, object]
    text_fields: tuple[str, ...]
    position: int
    native: object

    @classmethod
    def of(
        cls,
        doc_id: DocId,
        fields: Mapping[str, object],
        text_fields: Collection[str] = (TEXT_FIELD,),
        position: int = 0,
        native: object = None,
    ) -> Self:
        """Make a document from its fields.

        Args:
            doc_id: its id.
            fields: every value by name.
            text_fields: the names of the fields that make up the text, in order.
            position: its place in the list, from 0.
            native: another library's object that it stands for.

        Example:
            >>> Document.of("p1", {"title": "Kettles", "body": "Boil water.", "clicks": 120}, ["title", "body"])
            'Kettles Boil water.'
        """
        texts = (str(fields[name]) for name in text_fields)
        document = cls(FIELD_SEPARATOR.join(filter(None, texts)))
        document._id = doc_id
        document._fields = fields
        document.text_fields = tuple(text_fields)
        document.position = position
        document.native = native
        return document

    @property
    def id(self) -> DocId:
        """As the caller gave it, or else the document's position."""
        return self._id

    @property
    def fields(self) -> dict[str, object]:
        """A copy of every value, by name. A plain text has the one field `text`."""
        return dict(self._fields)

    @property
    def is_plain(self) -> bool:
        """Whether it has no field but its text."""
        return list(self._fields) == [TEXT_FIELD]

    @property
    def extents(self) -> dict[str, tuple[int, int]]:
        """Where each text field starts and ends in the text."""
        extents = {}
        end = 0
        for name in self.text_fields:
            length = len(str(self._fields[name]))
            start = end + len(FIELD_SEPARATOR) if end and length else end
            end = start + length
            extents[name] = (start, end)
        return extents

    def edited(self, changes: Mapping[str, object]) -> "Document":
        """A copy with other values in some fields.

        Args:
            changes: the new values, by field.
        """
        return Document.of(self._id, {**self._fields, **changes}, self.text_fields, self.position, self.native)

    def placed(self, position: int) -> "Document":
        """A copy with another place in the list.

        Args:
            position: that place, from 0.
        """
        return Document.of(self._id, self._fields, self.text_fields, position, self.native)

    def first(self, characters: int) -> "Document":
        """The document as a ranker sees it that reads only its start.

        Args:
            characters: how many of the text's characters are read.
        """
        if characters >= len(self):
            return self
        read = self[:characters]
        return self.edited({name: read[start:end] for name, (start, end) in self.extents.items()})

    def __reduce__(self) -> tuple[object, ...]:
        return Document.of, (self.id, self.fields, self.text_fields, self.position, self.native)


def as_document(doc_id: DocId, text: str, position: int) -> Document:
    if not isinstance(text, Document):
        return Document.of(doc_id, {TEXT_FIELD: text}, position=position)
    return text
