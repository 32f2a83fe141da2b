"""Collections: folders, TREC files, downloads, ir_datasets, Lucene indexes and feature vectors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rankshap.datasets import published
from rankshap.datasets.folder import folder
from rankshap.datasets.ir_datasets import IrDataset
from rankshap.datasets.published.source import PublishedTexts
from rankshap.datasets.source import Source
from rankshap.datasets.vectors import VectorSource
from rankshap.errors import InputError
from rankshap.registry import check_options, resolve

Entry = Mapping[str, Any]  # one item under `datasets` in a config, as parsed from YAML

NAMED: dict[str, Entry] = {
    "embedded": {"path": Path(__file__).parent / "embedded"},
    "dl19": {"published": published.DL19},
    "dl20": {"published": published.DL20},
    "time": {"published": published.TIME},
    "cranfield": {"published": published.CRANFIELD},
    "mq2008": {
        "published": published.MQ2008,
        "svmlight": {"train": ["S1.txt", "S2.txt", "S3.txt"], "validation": "S4.txt", "test": "S5.txt"},
    },
    "msmarco": {"ir_datasets": "msmarco-passage/dev/small"},
    "robust04": {"ir_datasets": "disks45/nocr/trec-robust-2004", "query_field": "description"},
}
ORIGINS = ("path", "ir_datasets", "loader", "svmlight")


def _with_origin(entry: Entry) -> Entry:
    if any(origin in entry for origin in ORIGINS):
        return entry
    if entry["name"] not in NAMED:
        raise InputError(
            f"dataset '{entry['name']}' needs one of {', '.join(ORIGINS)}, or a name among {', '.join(NAMED)}"
        )
    return {**NAMED[entry["name"]], **entry}


def holds_vectors(entry: Entry) -> bool:
    """Whether an entry under `datasets` in a config is for `open_vectors`, and not for `open_source`."""
    return "svmlight" in _with_origin(entry)


def open_vectors(entry: Entry) -> VectorSource:
    """The feature vectors of one entry. Nothing is read or downloaded yet."""
    entry = _with_origin(entry)
    parts = entry["svmlight"]
    return VectorSource(parts["train"], parts["test"], parts.get("validation"), entry.get("published"))


def open_source(entry: Entry) -> Source:
    """The text collection of one entry. Nothing is read or downloaded yet."""
    entry = _with_origin(entry)
    if "svmlight" in entry:
        raise InputError(f"'{entry['name']}' holds feature vectors and no text: use it in a workflow's config")
    if "published" in entry:
        return PublishedTexts(entry["published"])
    if "path" in entry:
        path = Path(entry["path"]).expanduser()
        return folder(path, entry.get("id_column"), entry.get("text_columns"), entry.get("query_field"))
    if "ir_datasets" in entry:
        return IrDataset(entry["ir_datasets"], entry.get("query_field"), entry.get("run"), entry.get("register"))
    loader = resolve("dataset loader", entry["loader"], {})
    options = entry.get("options", {})
    check_options(f"dataset loader '{entry['loader']}'", loader, options)
    return loader(**options)
