"""What the answers rest on: the settings, and every explainer by every metric."""

from collections.abc import Iterator

import pandas as pd

from rankshap.benchmark.experiments.paper import printed
from rankshap.benchmark.report.results import Results
from rankshap.views import printed_tables
from rankshap.views.document import Block, Picture
from rankshap.views.names import label
from rankshap.views.typeset import Cell, Table, decimals

_WHISKERS = "Whiskers are 95% intervals."
# By file name, a title and a caption.
_FIGURES = {
    "calls": (
        "Quality against cost",
        "Each point is one explainer at one budget, placed by the ranker calls that it really made. Higher is better, "
        f"and further left is cheaper. {_WHISKERS}",
    ),
    "methods": ("Every explainer by every metric", f"Means for each ranker on its first collection. {_WHISKERS}"),
    "curves": (
        "Keeping and deleting the top terms",
        "How much of the ranker's order is left as more of an explanation's top terms are kept, or deleted. "
        f"{_WHISKERS}",
    ),
    "rankers": ("The rankers side by side", f"One collection and one size. Budgets may differ. {_WHISKERS}"),
    "datasets": ("The collections side by side", f"One ranker and one size. {_WHISKERS}"),
    "size": ("Longer lists", f"The same ranker and collection, with more top documents to explain. {_WHISKERS}"),
    "attributions": (
        "One query, by each explainer",
        "Each one's top terms for the run's first query. A bar to the right supports the ranker's order.",
    ),
    "paper": (
        "Our fidelity beside the paper's",
        f"A diamond is what the paper prints for the nearest setting. {_WHISKERS}",
    ),
}


def pictures(results: Results, *names: str) -> Iterator[Picture]:
    """Those that the run has drawn."""
    for name in names:
        if (path := results.folder / "figures" / f"{name}.png").exists():
            yield Picture(*_FIGURES[name], path, legend=results.summary["explainer_title"].unique().tolist())


def settings(results: Results) -> Iterator[Block]:
    yield (
        "Within a setting, all explainers get the same lists, the same terms and the same budget. No figure in this "
        "report is an average over collections."
    )
    rows = []
    for ranker in results.table("rankers").to_dict("records"):
        own = results.summary[
            (results.summary["dataset"] == ranker["dataset"]) & (results.summary["ranker"] == ranker["ranker"])
        ]
        sizes = [_size(size, part) for size, part in own.groupby("size")]
        quality = Cell() if pd.isna(ranker["ndcg@10"]) else Cell(f"{ranker['ndcg@10']:.4f}")
        place = f"{results.naming.title(ranker['ranker'])} on {results.naming.title(ranker['dataset'])}"
        rows.append(
            (place, [quality, Cell(str(ranker["judged_queries"])), Cell("; ".join(sizes) or "none", is_text=True)])
        )
    yield Table(
        "The rankers and their lists",
        "The nDCG@10 is over the run's queries that have judgments.",
        "Ranker and collection",
        [("", "nDCG@10"), ("", "Judged queries"), ("", "Lists explained")],
        rows,
    )
    yield from _skipped(results)


def _size(size: int, part: pd.DataFrame) -> str:
    return f"top {size} of {part['queries'].max()} queries at budget {part['budget'].max():,}"


def _skipped(results: Results) -> Iterator[str]:
    for each in results.skipped().drop_duplicates(["ranker", "explainer"]).itertuples():
        yield f"{results.naming.title(each.explainer)} passes over {results.naming.title(each.ranker)}: {each.reason}."


def every_metric(results: Results) -> Iterator[Block]:
    yield "Each metric favours some method, so read them together. Each ranker is shown on its first collection."
    for setting in results.headline["setting"]:
        yield printed_tables.at_a_glance(setting, results.summary[results.summary["setting"] == setting])


def beside_paper(results: Results, typeset: list[Table]) -> Iterator[Block]:
    yield from pictures(results, "paper")
    yield from (table._replace(title=f"Beside the paper: {table.title}", is_folded=True) for table in typeset)
    yield Table(
        "The paper's user study",
        "As the paper prints it; we did not repeat it. People saw one explanation and five passages. They put the "
        "passages in order, which is scored by tau, and guessed the query, which GPT-4 scored from 0 to 1.",
        "Explainer",
        [("", "Order"), ("", "Guess of the query")],
        [
            (label(each.explainer), [Cell(decimals(each.reorder_tau)), Cell(decimals(each.query_similarity))])
            for each in printed("user_study").itertuples()
        ],
    )
