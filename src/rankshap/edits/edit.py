"""A named change to a query and its documents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import regex

from rankshap.edits.texts import phrase_terms, without_phrases
from rankshap.errors import InputError
from rankshap.features.analyzers import words
from rankshap.features.documents import DocId, Document
from rankshap.features.given import is_missing
from rankshap.limits import check_whole_number
from rankshap.registry import choose, unknown

Where: TypeAlias = Literal["queries", "documents", "both"]
Replacement: TypeAlias = str | Mapping[str, object]  # a document's new text, or new values of some of its fields

_PLACES = {"queries": "queries", "documents": "documents", "both": "queries and documents"}


@dataclass(frozen=True)
class Edit:
    """A named change to a query and its documents, for `Explanation.what_if` and `try_edit`.

    The static methods, such as `Edit.drop`, make the usual edits. `first + second` makes both edits, in that order.

    Attributes:
        name: What reports call the edit.
        query: A function from a query's text to the new text. None leaves the query alone.
        document: A function of the query, as it was before this edit, and a `Document`. It returns the document's new
            text, or a mapping of the fields that change. None leaves the documents alone.

    Example:
        >>> tidy = Edit.drop("please", where="queries") + Edit.cut(r"Subscribe to .*")
        >>> untitled = Edit("hide titles", document=lambda query, document: {"title": ""})
    """

    name: str
    query: Callable[[str], str] | None = None
    document: Callable[[str, Document], Replacement] | None = None

    def __post_init__(self) -> None:
        changes = [change for change in (self.query, self.document) if change is not None]
        if not isinstance(self.name, str) or not changes or not all(map(callable, changes)):
            raise InputError("an edit needs a name, and a function as query= or as document=")

    def apply(self, query: str, documents: Sequence[Document]) -> tuple[str, list[Document]]:
        """Make the edit to a query and its documents.

        Args:
            query: The query's text.
            documents: Its documents, which are not changed in place.

        Returns:
            The edited query, and the edited documents in the same order.
        """
        return self.edited_query(query), [self.edited_document(query, document) for document in documents]

    def edited_query(self, query: str) -> str:
        """Make the edit to a query.

        Args:
            query: The query's text.

        Returns:
            Its new text.
        """
        return query if self.query is None else _checked_text(self.name, self.query(query))

    def edited_document(self, query: str, document: Document) -> Document:
        """Make the edit to one document.

        Args:
            query: The query's text before the edit.
            document: The document.

        Returns:
            The edited document, which has the same id.
        """
        return document if self.document is None else replaced(document, self.document(query, document))

    def only(self, doc_id: DocId) -> "Edit":
        """Limit the edit to one document.

        Args:
            doc_id: That document's id.

        Returns:
            An edit that leaves all other documents alone. It changes the query as this one does.
        """

        def of_one(query: str, document: Document) -> Replacement:
            return self.edited_document(query, document) if str(document.id) == str(doc_id) else document

        return Edit(f"{self.name}, in {doc_id} only", self.query, of_one)

    def named(self, name: str) -> "Edit":
        """Give the edit another name.

        Args:
            name: What reports should call it.

        Returns:
            A copy with that name.
        """
        return Edit(name, self.query, self.document)

    def __add__(self, later: "Edit") -> "Edit":
        if not isinstance(later, Edit):
            return NotImplemented

        def of_query(query: str) -> str:
            return later.edited_query(self.edited_query(query))

        def of_document(query: str, document: Document) -> Replacement:
            return later.edited_document(self.edited_query(query), self.edited_document(query, document))

        return Edit(f"{self.name}, then {later.name}", of_query, of_document)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Edit: {self.name}>"

    @staticmethod
    def of_text(name: str, change: Callable[[str], str], where: Where = "documents") -> "Edit":
        """Make an edit from your own function of a text.

        Args:
            name: What reports call the edit.
            change: A function from a text to a text. It gets each text field of a document on its own.
            where: What is edited: the `"documents"`, the `"queries"` or `"both"`.

        Returns:
            The edit.
        """

        def change_fields(query: str, document: Document) -> Replacement:
            return {field: _checked_text(name, change(text)) for field, text in field_texts(document).items()}

        return _placed(name, where, change, change_fields)

    @staticmethod
    def drop(*phrases: str, where: Where = "documents") -> "Edit":
        """Make an edit that deletes words or phrases wherever they stand.

        Args:
            *phrases: The words or phrases. Case, punctuation and endings such as -s make no difference.
            where: What is edited: the `"documents"`, the `"queries"` or `"both"`.

        Returns:
            The edit.
        """
        if not phrases:
            raise InputError("name a word or a phrase to drop")
        terms = [phrase_terms(phrase) for phrase in phrases]
        name = f"drop {', '.join(map(quoted, phrases))} from {_place(where)}"
        return Edit.of_text(name, lambda text: without_phrases(text, terms), where)

    @staticmethod
    def cut(pattern: str, where: Where = "documents") -> "Edit":
        """Make an edit that deletes whatever a regular expression matches.

        Args:
            pattern: The regular expression. It is matched against each text field on its own.
            where: What is edited: the `"documents"`, the `"queries"` or `"both"`.

        Returns:
            The edit.
        """
        try:
            compiled = regex.compile(pattern)
        except regex.error as error:
            raise InputError(f"{quoted(pattern)} is no regular expression: {error}") from error
        return Edit.of_text(f"cut /{pattern}/ from {_place(where)}", lambda text: compiled.sub("", text), where)

    @staticmethod
    def prefix(text: str, where: Where = "documents") -> "Edit":
        """Make an edit that puts a text in front.

        Args:
            text: It is put there exactly as it is given, so `"query: "` needs its space.
            where: What is edited: the `"documents"`, the `"queries"` or `"both"`.

        Returns:
            The edit.
        """

        def before_first_field(query: str, document: Document) -> Replacement:
            field, old = written_fields(document)[0]
            return {field: text + old}

        name = f"put {quoted(text)} before {_place(where)}"
        return _placed(name, where, lambda query: text + query, before_first_field)

    @staticmethod
    def append(text: str, where: Where = "documents") -> "Edit":
        """Make an edit that adds a text at the end.

        Args:
            text: It is added after a space.
            where: What is edited: the `"documents"`, the `"queries"` or `"both"`.

        Returns:
            The edit.
        """

        def after_last_field(query: str, document: Document) -> Replacement:
            field, old = written_fields(document)[-1]
            return {field: f"{old} {text}" if old else text}

        return _placed(f"add {quoted(text)} to {_place(where)}", where, lambda old: f"{old} {text}", after_last_field)

    @staticmethod
    def keep_first(count: int) -> "Edit":
        """Make an edit that shortens each document.

        Args:
            count: How many of its first words are kept.

        Returns:
            The edit.
        """
        check_whole_number("the number of words to keep", count)

        def start_of(query: str, document: Document) -> Replacement:
            spans = words(document)
            if len(spans) <= count:
                return document
            first_dropped, _, _ = spans[count]
            return document.first(len(document[:first_dropped].rstrip()))

        return Edit(f"keep the first {count} words of documents", document=start_of)

    @staticmethod
    def set_field(field: str, value: object) -> "Edit":
        """Make an edit that gives one field the same value in every document that has the field.

        Args:
            field: The field's name.
            value: Its new value.

        Returns:
            The edit.
        """

        def with_value(query: str, document: Document) -> Replacement:
            return {field: value} if field in document.fields else document

        return Edit(f"set {field} to {value!r}", document=with_value)


def replaced(document: Document, new: Replacement) -> Document:
    """The document with a new text, or with new values of some fields. Its id and its other fields stay."""
    if new is document:
        return document
    if isinstance(new, Document):
        new = new.fields if new.fields.keys() <= document.fields.keys() else str(new)
    if isinstance(new, str):
        new = _fields_of_text(document, new)
    if not isinstance(new, Mapping):
        raise InputError(f"document '{document.id}' must become a text or a mapping of fields, not {new!r:.60}")
    fields = document.fields
    if odd := [field for field in new if field not in fields]:
        raise unknown(f"field of document '{document.id}':", odd[0], fields)
    texts = {field: "" if is_missing(new[field]) else str(new[field]) for field in document.text_fields if field in new}
    return document.edited({**new, **texts})


def _fields_of_text(document: Document, text: str) -> dict[str, str]:
    """A change to the joined text goes to the one field that it lies in."""
    if text == document:
        return {}
    if len(document.text_fields) == 1:
        return {document.text_fields[0]: text}
    extents = document.extents
    for field, _ in written_fields(document):
        start, end = extents[field]
        changed = text[start : len(text) - (len(document) - end)]
        if document.edited({field: changed}) == text:
            return {field: changed}
    raise InputError(
        f"document '{document.id}' has the text fields {', '.join(document.text_fields)}, and the new text changes "
        f'more than one: give them by name, as in {{"{document.text_fields[-1]}": "..."}}'
    )


def field_texts(document: Document) -> dict[str, str]:
    fields = document.fields
    return {field: str(fields[field]) for field in document.text_fields}


def written_fields(document: Document) -> list[tuple[str, str]]:
    """The text fields that are not empty, or else all of them."""
    texts = list(field_texts(document).items())
    if not texts:
        raise InputError(f"document '{document.id}' has no text to edit")
    return [(field, text) for field, text in texts if text] or texts


def quoted(text: str) -> str:
    return f'"{text}"'


def _place(where: str) -> str:
    return choose("place to edit (where)", where, _PLACES)


def _placed(
    name: str, where: str, of_query: Callable[[str], str], of_document: Callable[[str, Document], Replacement]
) -> Edit:
    _place(where)  # refuses an unknown one
    if where == "queries":
        return Edit(name, query=of_query)
    if where == "documents":
        return Edit(name, document=of_document)
    return Edit(name, of_query, of_document)


def _checked_text(name: str, returned: object) -> str:
    if not isinstance(returned, str):
        raise InputError(f"the edit '{name}' must return a text, not {returned!r:.60}")
    return returned
