"""How methods and metrics are named and coloured wherever they are shown."""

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
    "query-terms": "Query terms (control)",
    "order-fit": "Order fit (control)",
    "fidelity": "Fidelity",
    "weighted_fidelity": "Weighted fidelity",
    "preservation": "Preservation",
    "deletion": "Deletion",
    "stability": "Stability",
}
COLOURS = {
    "random": "#BBBBBB",
    "exs": "#E69F00",
    "ranklime": "#CC79A7",
    "rankingshap": "#009E73",
    "rankingshap-kernel": "#7FD3BB",
    "rankshap": "#0072B2",
    "rankshap-kernel": "#56B4E9",
    "query-terms": "#777777",
    "order-fit": "#222222",
}
SPARE_COLOURS = ("#D55E00", "#882255", "#999933", "#332288", "#AA4499")


def label(name: str) -> str:
    return _LABELS.get(name, name)
