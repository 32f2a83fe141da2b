"""Documents as callers give them: texts, mappings of fields, a DataFrame, or other libraries' objects."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import TypeAlias

import pandas as pd

from rankshap.errors import InputError
from rankshap.features.documents import TEXT_FIELD, DocId, Document
from rankshap.features.instance import check_documents
from rankshap.registry import unknown

ID_FIELDS = ("doc_id", "docno", "_id", "id", "docid")
# A table of results repeats the query in every row. It must not become part of the document's text.
_NEVER_TEXT = (*ID_FIELDS, "qid", "query_id", "query")

# A mapping from id is an iterable too. Its keys may be of any type, and become strings unless they are integers.
Documents: TypeAlias = Iterable[object] | pd.DataFrame


def plain_id(doc_id: object) -> DocId:
    return int(doc_id) if isinstance(doc_id, Integral) else str(doc_id)


def read_documents(given: Documents, text_fields: Sequence[str] | None = None) -> list[Document]:
    """Documents from any of the forms that `explain` takes.

    Args:
        given: texts or mappings of fields, as a list or by id; a DataFrame; or LangChain or LlamaIndex documents.
        text_fields: the fields that are text. By default every string is, except ids, queries and categories.

    Returns:
        The documents, in the order given.
    """
    if isinstance(text_fields, str):
        text_fields = [text_fields]
    doc_ids, items = _ids_and_items(given)
    check_documents([str(doc_id) for doc_id in doc_ids])
    records = [item for item in items if isinstance(item, Mapping)]
    names = _text_fields(records, text_fields, _categories(given))
    if text_fields and not records:
        items = [item.fields if isinstance(item, Document) else item for item in items]
        names = _text_fields([item for item in items if isinstance(item, Mapping)], text_fields, [])
    return [_document(doc_ids[position], item, names, position) for position, item in enumerate(items)]


def _ids_and_items(given: Documents) -> tuple[list[DocId], list[object]]:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        raise InputError(f"documents must be a list or a mapping from id, not {type(given).__name__}")
    if isinstance(given, pd.DataFrame):
        if given.columns.has_duplicates:
            raise InputError(f"the column '{given.columns[given.columns.duplicated()][0]}' is there twice")
        items: list[object] = given.to_dict("records")
        is_labelled = given.index.name is not None or not pd.api.types.is_integer_dtype(given.index)
        own_ids = None if is_labelled else _own_ids(items)
        keys = own_ids or list(given.index)
    elif hasattr(given, "items"):
        pairs = list(given.items())
        keys = [key for key, _ in pairs]
        items = [item for _, item in pairs]
    else:
        items = list(given)
        keys = _own_ids(items) or list(range(len(items)))
    return [plain_id(key) for key in keys], items


def _own_ids(items: list[object]) -> list[object] | None:
    """The ids that the documents carry, if they all do."""
    for name in (*ID_FIELDS, "node_id"):
        found = [item.get(name) if isinstance(item, Mapping) else getattr(item, name, None) for item in items]
        if not any(map(is_missing, found)):
            return found
    return None


def is_missing(value: object) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))


def _categories(given: Documents) -> list[str]:
    return list(given.select_dtypes("category")) if isinstance(given, pd.DataFrame) else []


def _text_fields(records: list[Mapping[str, object]], asked: Sequence[str] | None, categories: list[str]) -> list[str]:
    names = list(dict.fromkeys(name for record in records for name in record))
    for name in names:
        if not isinstance(name, str):
            raise InputError(f"a field's name must be a string, not {name!r}")
    if asked is None:
        strings = [name for name in names if any(isinstance(record.get(name), str) for record in records)]
        return [name for name in strings if name not in (*_NEVER_TEXT, *categories)]
    for name in asked:
        if records and name not in names:
            raise unknown("text field", name, names)
    return list(asked)


def _document(doc_id: DocId, item: object, text_fields: list[str], position: int) -> Document:
    if isinstance(item, Document):
        return Document.of(doc_id, item.fields, item.text_fields, position, item.native)
    if isinstance(item, str):
        return Document.of(doc_id, {TEXT_FIELD: item}, position=position)
    if isinstance(item, Mapping):
        texts = {name: "" if is_missing(item.get(name)) else str(item[name]) for name in text_fields}
        return Document.of(doc_id, {**item, **texts}, text_fields, position)
    node = getattr(item, "node", item)  # LlamaIndex wraps a node with its score
    text = getattr(node, "page_content", getattr(node, "text", None))
    if not isinstance(text, str):
        raise InputError(f"document '{doc_id}' must be a string or a mapping of fields, not {type(item).__name__}")
    metadata = getattr(node, "metadata", None) or {}
    return Document.of(doc_id, {**metadata, TEXT_FIELD: text}, position=position, native=item)
