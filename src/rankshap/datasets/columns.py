"""Which column of a table is the id, and which are the text."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

import regex

from rankshap.datasets.tables.cells import MARKS
from rankshap.datasets.tables.table import Row, Table, plain_name
from rankshap.errors import InputError

DOCUMENT_IDS = ("docid", "docno", "documentid", "pid", "passageid", "corpusid")
_OTHER_DOCUMENT_IDS = ("sku", "asin", "uuid", "productid", "itemid", "articleid", "chunkid")
QUERY_IDS = ("qid", "queryid", "topicid", "questionid")
QUERY_TEXTS = ("query", "querytext")
GRADES = ("relevance", "rel", "label", "grade", "judgment", "judgement", "rating")
_TITLES = ("title", "headline", "heading", "name", "productname", "producttitle", "subject")
_BODIES = (
    *("text", "contents", "content", "body", "passage", "passagetext", "document", "documenttext", "doc", "doctext"),
    *("abstract", "description", "productdescription", "pagecontent", "segment", "summary", "snippet", "answer"),
)
_METADATA = ("url", "link", "language", "lang", "date", "published", "author", "source", "category", "tags", "brand")
OF_THE_PAIR = (*QUERY_IDS, *QUERY_TEXTS, *GRADES, "rank", "score")
KNOWN = frozenset(
    {"id", "topic", "question", *DOCUMENT_IDS, *_OTHER_DOCUMENT_IDS, *OF_THE_PAIR, *_TITLES, *_BODIES, *_METADATA}
)

_ID_OPTION = "id_column (--id-column)"
_TEXT_OPTION = "text_columns (--text-columns)"
_FEWEST_WORDS_OF_PROSE = 3
_FEWEST_WORDS_OF_A_BODY = 8
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|\S*\p{L}\S*")
_SAMPLED_CHARACTERS = 2000


@dataclass(frozen=True)
class Roles:
    """What a table's columns are used for.

    Attributes:
        ids: every column that could be the id, so they must agree. Empty if there is none.
        texts: in the order that they are joined.
        is_results: a row is a query with a document, so each may come in many rows.
    """

    ids: list[str]
    texts: list[str]
    is_results: bool = False


class Columns:
    """A table's columns, with its first rows as a sample."""

    def __init__(self, table: Table, sample: Sequence[Row]) -> None:
        self._table = table
        self._sample = sample
        self.names = list(dict.fromkeys(name for row in sample for name in row))

    def called(self, plain_names: Collection[str]) -> list[str]:
        return _among(self.names, plain_names)

    def refusal(self, cause: str) -> InputError:
        with_cells = [f"{name} ({cell!r:.30})" for name, cell in self._sample[0].items()]
        shown = self.names if self._table.has_header else with_cells
        return InputError(f"{self._table.path}: {cause}. Its columns are {', '.join(shown)}")

    def _asked(self, name: str) -> str:
        found = [name] if name in self.names else self.called([plain_name(name)])
        if len(found) != 1:
            raise self.refusal(f"there is no column '{name}'")
        return found[0]

    def _words_in(self, name: str) -> float:
        """The mean number in a cell."""
        cells = (row.get(name) for row in self._sample)
        texts = (cell if isinstance(cell, str) else "" for cell in cells)
        return fmean(len(_WORD.findall(text[:_SAMPLED_CHARACTERS])) for text in texts)

    def of_documents(self, id_column: str | None, text_columns: Sequence[str] | None, needs_ids: bool) -> Roles:
        texts = [self._asked(name) for name in text_columns or ()]
        ids = [self._asked(id_column)] if id_column else []
        if not self._table.has_header:
            roles = self._by_position(ids, texts, f"add a header, or give {_ID_OPTION} and {_TEXT_OPTION}")
        else:
            ids = ids or self._document_ids(needs_ids)
            is_results = bool(ids and self.called((*QUERY_IDS, *QUERY_TEXTS)))
            roles = Roles(ids, texts or self._document_texts(ids), is_results)
        if needs_ids and not roles.ids:
            raise self.refusal(f"no column is known as the id that the run or judgments use: name it with {_ID_OPTION}")
        return roles

    def _document_ids(self, needs_ids: bool) -> list[str]:
        ids = self.called(("id", *DOCUMENT_IDS)) or self.called(_OTHER_DOCUMENT_IDS)
        if not ids and needs_ids:
            return self.called(["url"])
        return ids

    def _document_texts(self, ids: list[str]) -> list[str]:
        """One title and one body, or the only column with words."""
        free = [name for name in self.names if name not in ids]
        if self.called(QUERY_IDS):
            free = [name for name in free if plain_name(name) != "question"]
        bodies = _among(free, _BODIES)
        titles = _among(free, ["title"]) or _among(free, _TITLES)
        if _among(bodies, ["answer"]):
            titles += _among(free, ["question"])
        unknown = [name for name in free if plain_name(name) not in KNOWN or name in _among(free, _TITLES)]
        others = [name for name in unknown if name not in titles and self._words_in(name)]
        if bodies:
            longest = max(self._words_in(bodies[0]), _FEWEST_WORDS_OF_A_BODY)
            others = [name for name in others if self._words_in(name) > longest]
        others += [name for name in _among(free, ["question"]) if name not in titles]
        candidates = [*titles, *bodies, *others]
        if len(candidates) == 1 or (len(titles) == len(bodies) == 1 and not others):
            return candidates
        if not candidates:
            raise self.refusal(f"no column is known to hold the documents' text: name it with {_TEXT_OPTION}")
        raise self.refusal(f"{' and '.join(candidates)} could be text: name those that are ranked with {_TEXT_OPTION}")

    def of_queries(self, query_field: str | None) -> Roles:
        texts = [self._asked(query_field)] if query_field else []
        if not self._table.has_header:
            return self._by_position([], texts, "add a header such as qid, query")
        ids = self.called(QUERY_IDS) or self.called(["id"]) or self.called(["topic"])
        free = [name for name in self.names if name not in ids]
        is_results = bool(_among(free, ("id", *DOCUMENT_IDS)))
        texts = texts or _among(free, QUERY_TEXTS) or _among(free, ["question"])
        if not texts and not is_results:
            texts = _among(free, ("text", "contents", "title")) or free
        if len(texts) != 1:
            raise self.refusal("one column must hold the queries: call it query, or name it with query_field")
        if not ids and not is_results and free != texts:
            raise self.refusal("no column is known as the id: call it qid")
        return Roles(ids, texts, is_results)

    def _by_position(self, ids: list[str], texts: list[str], advice: str) -> Roles:
        """A text alone, or an id and a text."""
        if len(self.names) == 1:
            if self._table.separator in MARKS and not texts and self._starts_with_one_word(self.names[0]):
                raise self.refusal(f"the first line could be a header or a record: {advice}")
            return Roles([], self.names)
        if texts:
            return Roles(ids or [name for name in self.names[:1] if name not in texts], texts)
        if len(self.names) > 2:
            raise self.refusal(f"expected an id and a text: {advice}")
        (first,) = ids or self.names[:1]
        (second,) = set(self.names) - {first}
        if not ids:
            self._check_id_then_text(first, second, advice)
        return Roles([first], [second])

    def _check_id_then_text(self, first: str, second: str, advice: str) -> None:
        if self._words_in(first) >= max(self._words_in(second) + 1, _FEWEST_WORDS_OF_PROSE):
            raise self.refusal(f"the first column looks more like a text than an id: {advice}")
        top = self._sample[0]
        looks_like_an_id = regex.fullmatch(r"\S*\d\S*", str(top[first]))
        if not str(top[second]).strip() and not looks_like_an_id:
            raise self.refusal(f"the first line could be a title or a record without text: {advice}")
        if self._starts_with_names(first, second):
            raise self.refusal(f"the first line could be a header or a record: {advice}")

    def _starts_with_names(self, id_name: str, text_name: str) -> bool:
        """The first row is two bare names, and those below it are not."""
        first, *others = self._sample
        if not others or not all(regex.fullmatch(r"\p{L}+([_ -]\p{L}+)?", str(cell)) for cell in first.values()):
            return False
        if all(regex.search(r"\d", str(row[id_name])) for row in others):
            return True
        return self._starts_with_one_word(text_name)

    def _starts_with_one_word(self, name: str) -> bool:
        first, *others = (len(str(row[name]).split()) for row in self._sample)
        return first == 1 and len(others) > 1 and min(others) >= _FEWEST_WORDS_OF_PROSE


def _among(names: Sequence[str], plain_names: Collection[str]) -> list[str]:
    return [name for name in names if plain_name(name) in plain_names]
