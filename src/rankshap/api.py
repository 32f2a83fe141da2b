"""The library's entry points: from a query, documents and a ranker to an explanation."""

import inspect
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from rankshap.explain_call import PAIRWISE_DEPTH, ChosenMethod, ExplainCall, Relevance, grades_of
from rankshap.explainers import Method
from rankshap.explainers.problem import Settings
from rankshap.explanation import Explanation, attach
from rankshap.features.analyzers import Analyzer
from rankshap.features.documents import DocId
from rankshap.features.given import Documents, plain_id
from rankshap.features.table import TableInstance
from rankshap.games.budget import TABLE_BUDGET
from rankshap.games.build import Rules, table_game
from rankshap.limits import check_limit
from rankshap.measures.grem import GREM, make_measure
from rankshap.progress import Progress, watching
from rankshap.rankers.tabular import TableRanker
from rankshap.results.assembly import numbers_of


def explain(
    query: str,
    documents: Documents,
    ranker: object,
    method: Method = "rankshap",
    budget: int | None = None,
    seed: int = 0,
    analyzer: Analyzer | str | None = None,
    *,
    by: str = "words",
    signal: str | None = None,
    size: int | None = None,
    include: Iterable[DocId] = (),
    text_fields: Sequence[str] | None = None,
    estimator: str = "auto",
    measure: GREM | str = "ndcg",
    relevance: Relevance | None = None,
    tolerance: float | None = None,
    mask_query: bool = True,
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
    **options: object,
) -> Explanation:
    """Explain the order that a ranker gives to some documents for a query.

    Each feature, which is a word unless you choose otherwise, gets a share of the credit for the order. To find the
    shares, the ranker is asked to score copies of the texts from which some features have been deleted.

    Args:
        query: The query's text.
        documents: The documents to rank, in any order. Give a list, or a mapping from id to document, in which each
            document is a text or a mapping of its fields. A DataFrame works too, and so do the documents of LangChain
            and LlamaIndex. A document without an id is known by its position, from 0.
        ranker: `"bm25"`, a model's name or folder, a URL, a function, a `Stack`, or anything else that `make_ranker`
            takes.
        method: The name of an explainer, such as `"rankshap"`, `"exs"` or `"occlusion"`, or your own function.
        budget: How many times each document may be scored. More calls give smaller errors. In a stack, each signal
            has this budget. The default depends on what the ranker costs, and is 250 for a neural ranker.
        seed: The seed of all sampling. The same seed gives the same answer.
        analyzer: What splits a text into features: `"words"` (the default), `"unstemmed"`, `"content-words"`,
            `"sentences"`, a language such as `"german"`, or a function from a text to `(start, end, term)` spans.
        by: What gets the credit: `"words"`, the `"signals"` of a stack, or the documents' `"fields"`.
        signal: The name of one signal of a stack. The order that this signal alone gives is then explained.
        size: How many of the ranker's best documents to explain. By default, all of them.
        include: The ids of documents to explain beside the best `size`, however low they rank.
        text_fields: The names of the fields that make up a document's text. By default, its string fields.
        estimator: How Shapley values are computed: `"auto"`, `"surrogate"`, `"permutation"`, `"kernel"` or `"exact"`.
        measure: How the quality of an order is measured: a name such as `"ndcg"`, `"ndcg@5"` or `"rr"`, or a `GREM`.
        relevance: Judgments or click rates for the measure to use, as a list or by document id. By default it uses
            the ranker's own scores. A document that is left out counts as 0.
        tolerance: Stop before the budget is spent, once no standard error is larger than this.
        mask_query: Whether a deleted word also leaves the query. If false, it leaves the documents only.
        progress: A function that is called with a `Progress` after each batch of work.
        cancel: An event that another thread may set to stop the call.
        **options: Options of the method, as in `method="exs", label="score"`.

    Returns:
        The explanation. Print it, save it as a page, or ask it further questions.

    Raises:
        InputError: An argument is wrong, or the input is over a size limit.
        RankerError: The ranker cannot be loaded, or does not give one finite score for each document.
        Cancelled: `cancel` was set. The batch in hand is finished first.

    Example:
        >>> query, documents = rankshap.example()
        >>> explanation = rankshap.explain(query, documents, "bm25")
        >>> table = explanation.to_frame()
    """
    return ExplainCall(**locals()).explanation()  # here the locals are just the arguments


def estimates(
    query: str, documents: Documents, ranker: object, *, scores: Sequence[float] | None = None, **arguments: object
) -> Iterator[Explanation]:
    """Explain a ranking in steps, so that a rough answer can be shown while a better one is computed.

    An early estimate is made from the first ranker calls of the last one, so it costs no extra call. Where that is
    not possible, as with a list ranker, an endpoint or a method that fits no surrogate, there is only one estimate.

    Args:
        query: The query's text.
        documents: The documents, as for `explain`.
        ranker: The ranker, as for `explain`.
        scores: The ranker's scores of the documents, in their order, if you have them. They are then not ranked again.
        **arguments: Any other arguments of `explain`.

    Yields:
        Explanations with ever larger budgets, each with its own errors. The last is the one that `explain` gives.
    """
    return _with_defaults(query, documents, ranker, arguments).estimates(scores)


def why_above(
    query: str, documents: Documents, ranker: object, first: DocId, second: DocId, **arguments: object
) -> pd.DataFrame:
    """Say why one document is ranked above another, without explaining the rest of the list.

    This is quicker than `explain` followed by `Explanation.why_above`, since a ranker of pairs scores only these two.

    Args:
        query: The query's text.
        documents: The documents, as for `explain`.
        ranker: The ranker, as for `explain`.
        first: The id of one document.
        second: The id of the other.
        **arguments: Any other arguments of `explain`.

    Returns:
        A row for each term, largest effect first, with the columns `word`, `attribution` and `standard_error`. A
            positive attribution puts `first` above `second`.
    """
    return _with_defaults(query, documents, ranker, arguments).why_above(str(first), str(second))


def _with_defaults(query: str, documents: Documents, ranker: object, arguments: Mapping[str, object]) -> ExplainCall:
    """With the defaults of `explain`."""
    bound = inspect.signature(explain).bind(query, documents, ranker, **arguments)
    bound.apply_defaults()
    return ExplainCall(**bound.arguments)


def explain_features(
    rows: pd.DataFrame | np.ndarray,
    ranker: object,
    background: pd.DataFrame | np.ndarray,
    method: Method = "rankshap",
    budget: int = TABLE_BUDGET,
    seed: int = 0,
    *,
    estimator: str = "auto",
    measure: GREM | str = "ndcg",
    relevance: Relevance | None = None,
    tolerance: float | None = None,
    progress: Callable[[Progress], object] | None = None,
    cancel: threading.Event | None = None,
    **options: object,
) -> Explanation:
    """Explain the order that a learning-to-rank model gives to one query's feature vectors.

    A column cannot be deleted as a word can. An absent feature instead takes its value from each row of `background`
    in turn, so one coalition costs a prediction for each document and each background row.

    Args:
        rows: A row for each document and a column for each feature. A DataFrame's index gives the documents' ids.
        ranker: A model of LightGBM, XGBoost or scikit-learn, or a function from rows to their scores.
        background: A few typical rows, with the same columns. A sample of the training data will do.
        method: The explainer, as for `explain`.
        budget: The most coalitions of features that are scored.
        seed: The seed of all sampling.
        estimator: As for `explain`.
        measure: As for `explain`.
        relevance: As for `explain`.
        tolerance: As for `explain`.
        progress: As for `explain`.
        cancel: As for `explain`.
        **options: Options of the method.

    Returns:
        An explanation whose terms are the columns' names.
    """
    chosen = ChosenMethod(method, options, Settings(budget, seed, estimator, tolerance))
    started = time.perf_counter()
    instance = TableInstance(rows, background)
    check_limit("budget x documents", budget * instance.n_documents * len(instance.background))
    built = TableRanker(ranker)
    doc_ids = [plain_id(doc_id) for doc_id in pd.DataFrame(rows).index]
    rules = Rules(measure=make_measure(measure), relevance=grades_of(relevance, doc_ids), contenders=PAIRWISE_DEPTH)
    with watching(progress, cancel):
        game = table_game(instance, built, rules)
        attribution = chosen.attribute(game)
    provenance = chosen.provenance(attribution, rules, started)
    explanation = Explanation(
        **numbers_of(game, attribution, doc_ids),
        query="",
        documents=dict.fromkeys(doc_ids, ""),
        spans={doc_id: [] for doc_id in doc_ids},
        provenance={**provenance, "ranker": built.describe(), "background_rows": len(game.scorers)},
        notes=list(attribution.notes),
    )
    return attach(explanation, game)
