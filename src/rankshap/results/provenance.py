"""The record of how an explanation was made."""

from typing import TypedDict


class Provenance(TypedDict, total=False):
    """The keys of `Explanation.provenance`, which is a plain dict. One that does not apply is absent.

    Attributes:
        rankshap: The version of rankshap that made the explanation.
        method: The explainer's name.
        options: The method's options, as far as they are strings or numbers.
        budget: The budget, also where the default was taken.
        seed: The seed.
        estimator: The estimator that was used, also where `"auto"` was asked for.
        tolerance: The standard error to stop at, or None.
        measure: The measure's `gain`, `discount`, `cutoff` and `normalise`.
        relevance: What the measure took as relevance: `"scores"` or `"judgments"`.
        base_value: What the order is worth with no features at all, if the method says.
        seconds: How long the explanation took.
        ranker: What the ranker says of itself: its `name`, and its settings. It never holds a secret.
        analyzer: The analyzer's name.
        mask_query: Whether words were deleted from the query too.
        by: `"words"`, `"signals"` or `"fields"`.
        candidates: How many documents were ranked, of which only some may have been explained.
        included: The ids that were given as `include`.
        signal: The one signal of a stack that was explained, or None.
        background_rows: How many background rows `explain_features` had.
        query_id: The query's id, in a file that `rankshap explain --out-dir` wrote.
        request: In such a file, a digest of the settings, by which a rerun knows that it may resume.
        inputs: In such a file, a digest of the query and the documents.
    """

    rankshap: str
    method: str
    options: dict[str, str | int | float]
    budget: int
    seed: int
    estimator: str
    tolerance: float | None
    measure: dict[str, object]
    relevance: str
    base_value: float | None
    seconds: float
    ranker: dict[str, object]
    analyzer: str
    mask_query: bool
    by: str
    candidates: int
    included: list[str]
    signal: str | None
    background_rows: int
    query_id: str
    request: str
    inputs: str
