"""The figures printed in Chowdhury, Zick and Allan, "RankSHAP: Shapley Value Based Feature Attributions for
Learning to Rank", ICLR 2025 (arXiv 2405.01848): its fidelity tables and its user study."""

from pathlib import Path

import pandas as pd

RANDOM = "random"
METHODS = (RANDOM, "exs", "ranklime", "rankingshap", "rankshap")


def printed(table: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name(f"{table}.csv"))
