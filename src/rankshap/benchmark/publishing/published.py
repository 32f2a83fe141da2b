"""Published copies of a run, and checking them against a rerun."""

import gzip
import shutil
from pathlib import Path

import pandas as pd

from rankshap.benchmark.config import Config
from rankshap.benchmark.published_run import MAIN_SCORES, OTHER_SCORES, PublishedRun
from rankshap.errors import InputError
from rankshap.results.attribution_files import read_attributions, read_explained, write_compact
from rankshap.views.tables import CELL, ROW, metrics_in, read_table

_KEPT = ("tables", "figures", "config.yaml", "provenance.json", "report.html")
_NOT_COPIED = shutil.ignore_patterns(".*", MAIN_SCORES, OTHER_SCORES)
_SETTING = [*CELL, "budget"]


def publish(run: Path, target: Path, largest_size: int) -> None:
    """Copies no passage text: lists are ids, attributions are bare numbers, and study pages stay behind."""
    if not all((run / "tables" / name).exists() for name in (MAIN_SCORES, OTHER_SCORES)):
        raise InputError(f"{run} holds no finished run")
    scratch = target.with_name(f".partial-{target.name}")
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    for source in (run / name for name in _KEPT if (run / name).exists()):
        if source.is_dir():
            shutil.copytree(source, scratch / source.name, ignore=_NOT_COPIED)
        else:
            shutil.copy(source, scratch / source.name)
    pairings = read_table(run / "tables" / "rankers.csv")
    lists = [Path("lists", each.dataset, f"{each.ranker}.txt") for each in pairings.itertuples()]
    for large in [Path("tables", MAIN_SCORES), Path("tables", OTHER_SCORES), *lists]:
        (scratch / large).parent.mkdir(parents=True, exist_ok=True)
        Path(f"{scratch / large}.gz").write_bytes(gzip.compress((run / large).read_bytes(), mtime=0))
    cells = read_table(run / "tables" / MAIN_SCORES)[CELL].drop_duplicates()
    for cell in cells[cells["size"] <= largest_size].itertuples():
        folder = Path("attributions", cell.dataset, cell.ranker, f"top{cell.size}")
        shards = _shards(run / folder, cell.explainer)
        if explained := {key: each for path in shards for key, each in read_explained(path).items()}:
            write_compact(scratch / folder / f"{cell.explainer}.parquet", explained)
    shutil.rmtree(target, ignore_errors=True)
    scratch.replace(target)


def _shards(folder: Path, explainer: str) -> list[Path]:
    """As many as the first one states. An earlier config may have left more."""
    first = folder / f"{explainer}.0.parquet"
    count = read_attributions(first).attrs["settings"]["shards"] if first.exists() else 0
    return [folder / f"{explainer}.{shard}.parquet" for shard in range(count)]


def rerun_config(published: PublishedRun, only: Config) -> Config:
    """The published config under another name. Only scores are compared, so it leaves the experiments out."""
    config = published.config
    return config | {"name": f"{config['name']}-verify", "only": config.get("only", {}) | only, "experiments": []}


def differences(published: PublishedRun, rerun: Path) -> pd.DataFrame:
    """For each cell, budget and metric, the two means over the queries that were rerun. The largest gap is first."""
    old = _long([published.scores(name) for name in (MAIN_SCORES, OTHER_SCORES)], "published")
    new = _long([read_table(rerun / "tables" / name) for name in (MAIN_SCORES, OTHER_SCORES)], "rerun")
    both = old.merge(new[[*ROW, "query_id"]].drop_duplicates()).merge(new, how="outer")
    for side, fault in [("published", "scores that were not published"), ("rerun", "no score for published ones")]:
        unmatched = both[both[side].isna()]
        if len(unmatched):
            example = ", ".join(f"{key} {unmatched.iloc[0][key]}" for key in [*_SETTING, "query_id", "metric"])
            raise InputError(f"the rerun has {fault}, such as {example}")
    means = both.groupby([*_SETTING, "metric"], sort=False)[["published", "rerun"]].mean().reset_index()
    means["difference"] = (means["rerun"] - means["published"]).abs()
    return means.sort_values("difference", ascending=False)


def _long(per_query: list[pd.DataFrame], value: str) -> pd.DataFrame:
    table = pd.concat([part for part in per_query if len(part)])
    return table.melt([*_SETTING, "query_id"], metrics_in(table), var_name="metric", value_name=value).dropna()
