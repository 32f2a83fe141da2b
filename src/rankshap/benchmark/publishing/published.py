"""Published copies of a run."""

import gzip
import shutil
from pathlib import Path

from rankshap.benchmark.published_run import MAIN_SCORES, OTHER_SCORES
from rankshap.benchmark.report.outline import Report
from rankshap.benchmark.report.results import Results
from rankshap.benchmark.report.writing import PAGE, as_page
from rankshap.errors import InputError
from rankshap.results.attribution_files import read_attributions, read_explained, write_compact
from rankshap.storage import atomic_folder, write_text
from rankshap.views.tables import CELL, read_table

_KEPT = ("tables", "figures", "config.yaml", "provenance.json")
_FIGURE_OF_A_QUERY = "attributions.*"  # it shows the query and words of its documents
_NOT_COPIED = shutil.ignore_patterns(".*", _FIGURE_OF_A_QUERY, MAIN_SCORES, OTHER_SCORES)


def publish(run: Path, target: Path, largest_size: int) -> None:
    """Copies no text of a collection: lists are ids, attributions are bare numbers, and study pages stay behind."""
    if not all((run / "tables" / name).exists() for name in (MAIN_SCORES, OTHER_SCORES)):
        raise InputError(f"{run} holds no finished run")
    with atomic_folder(target) as scratch:
        _copy(run, scratch, largest_size)
        if (run / PAGE).exists():  # written anew, since the run's own page holds every figure
            write_text(scratch / PAGE, as_page(Report(Results(scratch))))


def _copy(run: Path, scratch: Path, largest_size: int) -> None:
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


def _shards(folder: Path, explainer: str) -> list[Path]:
    """As many as the first one states. An earlier config may have left more."""
    first = folder / f"{explainer}.0.parquet"
    count = read_attributions(first).attrs["settings"]["shards"] if first.exists() else 0
    return [folder / f"{explainer}.{shard}.parquet" for shard in range(count)]
