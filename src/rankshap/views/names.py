"""How methods, collections and metrics are named, described and coloured wherever they are shown."""

from collections.abc import Collection
from typing import NamedTuple

from rankshap.evaluation.metrics import METRICS, metric_traits

# From Okabe and Ito's colour-blind-safe palette.
SUPPORTS = "#0072B2"
OPPOSES = "#D55E00"
SPARE_COLOURS = ("#AA4499", "#117733", "#CC6677", "#44AA99", "#004488")


class Name(NamedTuple):
    label: str
    description: str
    colour: str | None = None


EXPLAINER_NAMES = {
    "random": Name("Random", "Random attributions, as a floor for the others.", "#BBBBBB"),
    "exs": Name("EXS", "Fits a linear model of each document's rank under masks (Singh and Anand 2019).", "#E69F00"),
    "exs-public": Name("EXS (public code)", "EXS as the code of RankLIME's first author has it.", "#F2CF7F"),
    "ranklime": Name(
        "RankLIME", "Fits a linear ranker to the orders under masks (Chowdhury, Rahimi and Allan 2023).", "#CC79A7"
    ),
    "ranklime-public": Name("RankLIME (public code)", "RankLIME as its first author's code has it.", "#E5BCD3"),
    "ranklime-repaired": Name(
        "RankLIME (public code, repaired)",
        "RankLIME's public code, changed so that its attributions use its fit.",
        "#A8507F",
    ),
    "rankingshap": Name(
        "RankingSHAP",
        "Each term's Shapley value for the tau of the masked order (Heuss, de Rijke and Anand 2024).",
        "#009E73",
    ),
    "rankingshap-kernel": Name("RankingSHAP (kernel)", "RankingSHAP with the paper's estimator.", "#7FD3BB"),
    "rankshap": Name("RankSHAP", "The paper's method: each term's Shapley value for the order's NDCG.", SUPPORTS),
    "rankshap-kernel": Name("RankSHAP (kernel)", "RankSHAP with the paper's estimator.", "#56B4E9"),
    "occlusion": Name("Occlusion", "Deletes one term at a time, and sees what that does to the order.", OPPOSES),
    "greedy": Name(
        "Greedy search", "Seven times, picks the term that does most to keep the order and is missed most.", "#882255"
    ),
    "pointwise-shap": Name("Pointwise SHAP", "Shapley values of each document's own score, averaged.", "#332288"),
    "deepshap": Name(
        "DeepSHAP",
        "Passes a score back through a neural ranker to its words (Fernando, Singh and Anand 2019).",
        "#999933",
    ),
    "integrated-gradients": Name(
        "Integrated gradients",
        "Adds up a neural ranker's gradient on the way to each document (Sundararajan, Taly and Yan 2017).",
        "#664400",
    ),
    "query-terms": Name("Query terms (control)", "Gives 1 to each word of the query, but for stop words.", "#777777"),
    "order-fit": Name("Order fit (control)", "Picks any seven terms whose presence fits the order.", "#222222"),
}
COLLECTIONS = {
    "dl19": Name("DL 2019", "The queries of TREC Deep Learning 2019 on MS MARCO, judged by NIST's assessors."),
    "dl20": Name("DL 2020", "The queries of TREC Deep Learning 2020 on MS MARCO, judged by NIST's assessors."),
    "time": Name("TIME", "A classic test collection of magazine articles of 1963."),
    "cranfield": Name("Cranfield", "A classic test collection of abstracts on aeronautics."),
    "mq2008": Name("MQ2008", "LETOR's learning-to-rank collection, whose documents are rows of numbers."),
    "msmarco": Name("MS MARCO", "Microsoft's collection of web passages."),
    "robust04": Name("Robust04", "TREC's licensed collection of news articles."),
    "embedded": Name("the embedded collection", "A few passages written for rankshap, with model-labelled judgments."),
}
RANKER_LABELS = {"bm25": "BM25", "tinybert": "TinyBERT", "minilm": "MiniLM", "lambdarank": "LambdaRank"}


class Question(NamedTuple):
    """Something that a user wants of an explanation.

    Attributes:
        aim: it completes "To ...".
        metrics: those that can judge it, the best first.
        caveat: whom they favour.
    """

    aim: str
    metrics: tuple[str, ...]
    caveat: str
    asks_the_ranker: bool = True

    def metric_among(self, present: Collection[str]) -> str | None:
        return next((metric for metric in self.metrics if metric in present), None)


WEIGHING = Question(
    "learn how much each word matters",
    ("prediction",),
    "This metric is close to what RankSHAP estimates, and so favours it.",
)
KEEPING = Question(
    "find a few words that alone keep the order",
    ("preservation_area", "preservation"),
    "Greedy search aims straight at this metric.",
)
BREAKING = Question(
    "find a few words whose loss breaks the order",
    ("deletion_area", "deletion"),
    "Greedy search aims straight at this metric.",
)
REBUILDING = Question(
    "rebuild the order from a few words",
    ("fidelity",),
    "This is the paper's metric. It never asks the ranker, and it has the form that RankLIME fits.",
    asks_the_ranker=False,
)
QUESTIONS = (WEIGHING, KEEPING, BREAKING, REBUILDING)


def label(name: str) -> str:
    """Of a metric or an explainer."""
    if name.partition("@")[0] in METRICS:
        return metric_traits(name).label
    return EXPLAINER_NAMES[name].label if name in EXPLAINER_NAMES else name
