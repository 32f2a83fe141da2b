"""Masked documents that still have their ids and fields, for rankers that are the user's own code."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rankshap.features.documents import DocId, Document
from rankshap.features.masking import MaskableTexts, Pieces


class MaskableDocuments:
    """`identity_was_read` turns true once a ranker looks at more than a document's text."""

    def __init__(self, documents: Sequence[Pieces]) -> None:
        self.pieces = documents
        self.originals = [pieces.document for pieces in documents if pieces.document is not None]
        self.identity_was_read = False
        self._texts = MaskableTexts(documents)

    def masked(self, rows: np.ndarray, masks: np.ndarray) -> list[Document]:
        documents: list[Document] = []
        for text, row, mask in zip(self._texts.masked(rows, masks), rows.tolist(), masks):
            document = _Masked(text)
            document.origin = (self, row, mask)
            documents.append(document)
        return documents

    @cached_property
    def field_pieces(self) -> list[dict[str, Pieces]]:
        return [
            {name: pieces.between(*extent) for name, extent in original.extents.items()}
            for pieces, original in zip(self.pieces, self.originals)
        ]


class _Masked(Document):
    """Its fields are masked only when they are asked for, since most rankers never ask."""

    origin: tuple[MaskableDocuments, int, np.ndarray]

    def __getattr__(self, name: str) -> object:
        if name == "origin":
            raise AttributeError(name)
        source, row, _ = self.origin
        return getattr(source.originals[row], name)

    @property
    def id(self) -> DocId:
        self.origin[0].identity_was_read = True
        return self._id

    @property
    def fields(self) -> dict[str, object]:
        source, row, mask = self.origin
        source.identity_was_read = True
        texts = {name: pieces.masked(mask) for name, pieces in source.field_pieces[row].items()}
        return {**self._fields, **texts}
