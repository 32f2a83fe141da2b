"""Published copies of a run, and checking them against a rerun."""

import gzip
import shutil
from pathlib import Path

import pandas as pd

from rankshap.benchmark.config import Config
from rankshap.errors import InputError
from rankshap.views.tables import CELL, FACTS, read_table

_KEPT = ("tables", "figures", "lists", "config.yaml", "provenance.json", "report.html")
_SURROGATE_NOISE = 0.1  # in one query's score: other hardware can swap two terms that are nearly tied
_PER_QUERY = Path("tables", "per_query.csv")


def publish(run: Path, target: Path) -> None:
    """Copies no passage text: lists are ids, and the attribution files and study pages stay behind."""
    if not (run / "tables" / "fidelity.csv").exists():
        raise InputError(f"{run} holds no finished run")
    scratch = target.with_name(f".partial-{target.name}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    for source in (run / name for name in _KEPT if (run / name).exists()):
        (shutil.copytree if source.is_dir() else shutil.copy)(source, scratch / source.name)
    for large in [scratch / _PER_QUERY, *scratch.glob("lists/*/*.txt")]:
        Path(f"{large}.gz").write_bytes(gzip.compress(large.read_bytes(), mtime=0))
        large.unlink()
    shutil.rmtree(target, ignore_errors=True)
    scratch.replace(target)


def narrowed(config: Config, rankers: list[str], datasets: list[str], sizes: list[int], queries: int | None) -> Config:
    """The published config under another name, cut down to a part of its grid. Empty lists mean all."""
    entries = []
    for entry in config["rankers"]:
        names = entry.get("datasets", [dataset["name"] for dataset in config["datasets"]])
        part = {
            "datasets": [name for name in names if name in (datasets or names)],
            "sizes": [size for size in entry.get("sizes", config["sizes"]) if size in (sizes or [size])],
            "queries": min(entry.get("queries", config["queries"]), queries or 10**9),
        }
        if part["datasets"] and part["sizes"] and entry["name"] in (rankers or [entry["name"]]):
            entries.append(entry | part)
    if not entries:
        raise InputError("no row of the published grid matches")
    used = [dataset for dataset in config["datasets"] if any(dataset["name"] in entry["datasets"] for entry in entries)]
    experiments = [] if rankers or datasets or sizes or queries else config["experiments"]
    name = f"{config['name']}-verify"
    return config | {"name": name, "rankers": entries, "datasets": used, "experiments": experiments}


def differences(published: Path, rerun: Path, tolerance: float) -> pd.DataFrame:
    """For each cell and metric, the two means over the queries that were rerun, and how far they may differ."""
    tables = [read_table(Path(f"{published / _PER_QUERY}.gz")), read_table(rerun / _PER_QUERY)]
    keys = [*CELL, "query_id"]
    old, new = (
        table.drop(columns=[name for name in FACTS if name not in keys]).melt(keys, var_name="metric").dropna()
        for table in tables
    )
    both = new.rename(columns={"value": "rerun"}).merge(old.rename(columns={"value": "published"}), how="left")
    if both["published"].isna().any():
        extra = both[both["published"].isna()].iloc[0].tolist()[:6]
        raise InputError(f"the rerun has scores that were not published, such as {extra}")
    means = both.groupby([*CELL, "metric"], sort=False)[["published", "rerun"]].mean().reset_index()
    means["difference"] = (means["rerun"] - means["published"]).abs()
    fitted = tables[1].assign(allowed=tables[1]["estimator"] == "surrogate").groupby(CELL)["allowed"]
    means = means.join(tolerance + 3 * _SURROGATE_NOISE * fitted.sum() ** 0.5 / fitted.size(), on=CELL)
    return means.sort_values("difference", ascending=False)
