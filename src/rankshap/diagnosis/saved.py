"""A saved diagnosis: one JSON file in its folder, so that loading it runs no code."""

from math import nan
from pathlib import Path

import numpy as np
import pandas as pd

from rankshap.diagnosis.comparison_records import FILE_NAME as RECORD_FILE_NAME
from rankshap.diagnosis.comparison_records import RunRecord
from rankshap.diagnosis.result import Diagnosis, Example, ExplainedPair, Finding, Loss, RankedQuery
from rankshap.errors import InputError
from rankshap.evaluation.significance import Interval
from rankshap.results.saved import stored_document, stored_fields
from rankshap.storage import JsonObject, PathLike, read_stored, strict_json, write_text

FORMAT = "rankshap-diagnosis"
VERSION = 1
FILE_NAME = "diagnosis.json"
_PAIR_TABLES = ("terms", "signals", "fields")
_PAIR_COLUMNS = {"word": object, "attribution": float, "standard_error": float}
_NUMBERS_OF_A_FINDING = ("p_value", "judged_effect", "moved_p_value")


def is_diagnosis(folder: PathLike) -> bool:
    return Path(folder, FILE_NAME).is_file()


def save_diagnosis(diagnosis: Diagnosis, folder: PathLike) -> None:
    content = {
        "format": FORMAT,
        "format_version": VERSION,
        "metric": diagnosis.metric,
        "provenance": diagnosis.provenance,
        "notes": diagnosis.notes,
        "findings": list(map(_stored_finding, diagnosis.findings)),
        "unconfirmed": list(map(_stored_finding, diagnosis.unconfirmed)),
        "queries": list(map(_stored_query, diagnosis.queries.values())),
    }
    if diagnosis.record is not None:
        diagnosis.record.save(folder)
    write_text(Path(folder, FILE_NAME), strict_json(content))


def load_diagnosis(folder: PathLike) -> Diagnosis:
    """Open what `diagnose` wrote.

    Args:
        folder: the folder, or the `diagnosis.json` in it.

    Returns:
        The diagnosis, as `diagnose` returned it.
    """
    path = Path(folder, FILE_NAME) if Path(folder).is_dir() else Path(folder)
    content = read_stored(path, FORMAT, VERSION)
    try:
        return Diagnosis(
            content["metric"],
            {stored["query_id"]: _query(stored) for stored in content["queries"]},
            list(map(_finding, content["findings"])),
            list(map(_finding, content["unconfirmed"])),
            content["provenance"],
            content["notes"],
            RunRecord.load(path.parent) if (path.parent / RECORD_FILE_NAME).exists() else None,
        )
    except (AttributeError, KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error


def _number(stored: float | None) -> float:
    return nan if stored is None else float(stored)


def _stored_finding(finding: Finding) -> dict[str, object]:
    return {**vars(finding), "examples": [example._asdict() for example in finding.examples]}


def _finding(stored: JsonObject) -> Finding:
    numbers = {name: _number(stored[name]) for name in _NUMBERS_OF_A_FINDING}
    intervals = {name: Interval(*map(_number, stored[name])) for name in ("effect", "moved")}
    examples = [Example(**each | {"metric_change": _number(each["metric_change"])}) for each in stored["examples"]]
    mended = [tuple(pair) for pair in stored["mended"]]
    return Finding(**{**stored, **numbers, **intervals, "examples": examples, "mended": mended})


def stored_pair(pair: ExplainedPair) -> dict[str, object]:
    tables = {name: table for name in _PAIR_TABLES if (table := getattr(pair, name)) is not None}
    rows = {name: table[list(_PAIR_COLUMNS)].reset_index().to_numpy().tolist() for name, table in tables.items()}
    return {"upper": pair.upper, "lower": pair.lower, "cost": pair.cost, **rows}


def read_pair(stored: JsonObject) -> ExplainedPair:
    def table(rows: list[list[object]]) -> pd.DataFrame:
        frame = pd.DataFrame(rows, columns=["term", *_PAIR_COLUMNS], dtype=object)
        return frame.set_index("term").astype(_PAIR_COLUMNS)

    tables = {name: table(stored[name]) for name in _PAIR_TABLES if name in stored}
    return ExplainedPair(stored["upper"], stored["lower"], _number(stored["cost"]), **tables)


def _stored_query(query: RankedQuery) -> dict[str, object]:
    return {
        "query_id": query.query_id,
        "text": query.text,
        "documents": [{"id": each.id, "text": each, **stored_fields(each)} for each in query.documents],
        "scores": query.scores.tolist(),
        "grades": query.grades,
        "value": query.value,
        "loss": query.loss and query.loss._asdict(),
        "signals": {name: scores.tolist() for name, scores in query.signals.items()},
        "read": query.read,
        "pairs": list(map(stored_pair, query.pairs)),
        "held_out": query.held_out,
    }


def _query(stored: JsonObject) -> RankedQuery:
    documents = [stored_document(each, position) for position, each in enumerate(stored["documents"])]
    doc_ids = pd.Index([document.id for document in documents], name="doc_id")
    return RankedQuery(
        stored["query_id"],
        stored["text"],
        documents,
        np.array(stored["scores"], dtype=float).reshape(len(documents)),
        stored["grades"],
        _number(stored["value"]),
        Loss(**stored["loss"]) if stored["loss"] else None,
        pd.DataFrame(stored["signals"], doc_ids, dtype=float) if stored["signals"] else pd.DataFrame(),
        stored["read"],
        list(map(read_pair, stored["pairs"])),
        stored["held_out"],
    )
