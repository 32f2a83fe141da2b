"""What a browser may ask. Nothing here names a ranker, a module, a path or a budget."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from rankshap.storage import JsonObject, digest

LIMITS = {
    "bytes in a request": 8_000_000,
    "bytes in an address": 250_000,
    "characters in a query": 10_000,
    "characters pasted": 1_000_000,
    "characters in an edited text": 50_000,
    "edits of one list": 100,
}
_LONGEST_NAME = 2_000  # an id may be a URL, or a query's whole text
_MOST_CHANGED_AT_ONCE = 100

Name = Annotated[str, Field(max_length=_LONGEST_NAME)]
Query = Annotated[str, Field(max_length=LIMITS["characters in a query"])]
Text = Annotated[str, Field(max_length=LIMITS["characters in an edited text"])]
Value = Text | int | Annotated[float, Field(allow_inf_nan=False)]
Fields = Annotated[dict[Name, Value], Field(max_length=_MOST_CHANGED_AT_ONCE)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Listing(_Strict):
    """Where the candidates come from: one of the collection's queries, a typed query, or documents pasted before."""

    id: Name | None = None
    search: Query | None = None
    pasted: Name | None = None


class Change(_Strict):
    """One step of editing: a word to strike out, a new query, or new values by document id and field."""

    strike: Text | None = None
    query: Query | None = None
    documents: dict[Name, Fields] = Field({}, max_length=_MOST_CHANGED_AT_ONCE)


class Question(_Strict):
    """A list as the address describes it. The server needs no memory of a tab, so tabs cannot disturb each other.

    Attributes:
        include: ids of documents to show, however deep they lie.
    """

    listing: Listing
    changes: list[Change] = Field([], max_length=LIMITS["edits of one list"])
    include: list[Name] = Field([], max_length=_MOST_CHANGED_AT_ONCE)
    view: Name = "words"

    @property
    def named(self) -> list[str]:
        """The documents to show. An edited one stays in sight, however far it falls."""
        return [*self.include, *(doc_id for change in self.changes for doc_id in change.documents)]

    def key(self, *more: object) -> str:
        """The same for the same list and edits."""
        return digest(self.model_dump(include={"listing", "changes"}), *more).hex()


class PairQuestion(Question):
    first: Name
    second: Name

    @property
    def named(self) -> list[str]:
        return [*super().named, self.first, self.second]


class Paste(_Strict):
    query: Query
    documents: str = Field(max_length=LIMITS["characters pasted"])


class Screen(_Strict):
    """What a page shows, to be saved: its payload, and the chosen words and pair as its address has them."""

    payload: JsonObject
    selection: dict[Name, Text | list[Text]] = {}
