"""How methods and metrics are named and coloured wherever they are shown."""

from rankshap.evaluation.metrics import METRICS, metric_traits

SUPPORTS, OPPOSES = "#0072B2", "#D55E00"  # from Okabe and Ito's colour-blind-safe palette

_LABELS = {
    "random": "Random",
    "exs": "EXS",
    "ranklime": "RankLIME",
    "rankingshap": "RankingSHAP",
    "rankshap": "RankSHAP",
    "rankingshap-kernel": "RankingSHAP (kernel)",
    "rankshap-kernel": "RankSHAP (kernel)",
    "deepshap": "DeepSHAP",
    "exs-public": "EXS (public code)",
    "ranklime-public": "RankLIME (public code)",
    "ranklime-repaired": "RankLIME (public code, repaired)",
    "occlusion": "Occlusion",
    "greedy": "Greedy search",
    "pointwise-shap": "Pointwise SHAP",
    "integrated-gradients": "Integrated gradients",
    "query-terms": "Query terms (control)",
    "order-fit": "Order fit (control)",
}
COLOURS = {
    "random": "#BBBBBB",
    "exs": "#E69F00",
    "ranklime": "#CC79A7",
    "rankingshap": "#009E73",
    "rankingshap-kernel": "#7FD3BB",
    "rankshap": "#0072B2",
    "rankshap-kernel": "#56B4E9",
    "exs-public": "#F2CF7F",
    "ranklime-public": "#E5BCD3",
    "ranklime-repaired": "#A8507F",
    "occlusion": "#D55E00",
    "greedy": "#882255",
    "pointwise-shap": "#332288",
    "deepshap": "#999933",
    "integrated-gradients": "#664400",
    "query-terms": "#777777",
    "order-fit": "#222222",
}
SPARE_COLOURS = ("#AA4499", "#117733", "#CC6677", "#44AA99", "#004488")


def label(name: str) -> str:
    if name.partition("@")[0] in METRICS:
        return metric_traits(name).label
    return _LABELS.get(name, name)
