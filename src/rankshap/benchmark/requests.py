"""How many requests a run can make of a paid ranker, and the cap that its entry must state. Nothing here sends one."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from rankshap.benchmark.entries import as_library_entry
from rankshap.benchmark.grid import Row
from rankshap.benchmark.lists import drawn
from rankshap.benchmark.plan import Plan
from rankshap.datasets.collection import Collection
from rankshap.errors import InputError
from rankshap.explainers.requests import Requests, most_requests, requests_for_lists
from rankshap.explainers.traits import ExplainerTraits
from rankshap.features.analyzers import make_analyzer

_LONG_QUERY = " ".join(f"word{number}" for number in range(40))
_ONLY_RANKING = ExplainerTraits(masks=False)


def check_request_caps(plan: Plan) -> None:
    """Refuses a run that could send a paid ranker more requests than its entry allows."""
    for ranker in dict.fromkeys(ranker for _, ranker in plan.pairings if plan.traits[ranker].paid):
        needed = requests_of(plan, ranker)
        cap = plan.stated(ranker).get("max_requests")
        if cap is None or needed.if_listwise > cap:
            stated = "states no max_requests" if cap is None else f"allows {cap:,}"
            raise InputError(
                f"ranker '{ranker}' may be paid for. This run makes {needed}, and its entry {stated}. "
                f"Allow them with `max_requests: {needed.if_listwise}`, or lower the queries, sizes or budget"
            )


def requests_of(plan: Plan, ranker: str) -> Requests:
    """Over all its datasets, as if no score were stored."""
    datasets = [dataset for dataset, name in plan.pairings if name == ranker]
    return sum((each for dataset in datasets for each in _requests_on(plan, dataset, ranker)), Requests())


def _requests_on(plan: Plan, dataset: str, ranker: str) -> Iterator[Requests]:
    entry = as_library_entry(plan.rankers[ranker])
    analyzer = cache(make_analyzer(plan.config["analyzer"]))
    _, depth = plan.draw(dataset, ranker)
    per_list = requests_for_lists(entry, 1, depth).most - requests_for_lists(entry, 0, depth).most
    for number, (query, candidates) in enumerate(_lists(plan, dataset, ranker)):
        count = partial(most_requests, entry, query, candidates, analyzer=analyzer)
        ranking = count(explainer=_ONLY_RANKING)
        yield ranking
        for row in (row for row in plan.rows_of(dataset, ranker) if number < row.queries):
            for name in plan.spenders(row):
                estimator = plan.explainers[name]["estimator"]
                yield row.repeats * count(row.budget, plan.explainer_traits(name), estimator, size=row.size)
            yield _other_games(plan, row) * ranking + plan.metric_lists(row) * Requests(per_list, per_list, per_list)


def _other_games(plan: Plan, row: Row) -> int:
    """For one query, the games that jobs build without spending a budget."""
    explainers = plan.explainers_in(row)
    unspent = row.repeats * sum(not plan.spends(row.ranker, name) for name in explainers)
    return unspent + len(explainers) + len(plan.published_attributions(row)) + row.scores_masks


def _lists(plan: Plan, dataset: str, ranker: str) -> Sequence[tuple[str, int | list[str]]]:
    """Each query with its candidates. If they take a download or an index to find, a long query and a number."""
    source = plan.source(dataset)
    count = plan.grid.queries[dataset, ranker]
    _, depth = plan.draw(dataset, ranker)
    if source is None or source.needs_download or plan.index(dataset) != "memory":
        return [(_LONG_QUERY, depth)] * count
    collection = Collection(source, most_in_memory=None)
    found = collection.candidates(drawn(collection.queries, plan.config["seed"])[:count], depth)
    return [(collection.queries[query_id], list(texts.values())) for query_id, texts in found.items()]
