"""Result files that are filled case by case, so that one case can be measured again alone."""

import pandas as pd
from cases import RESULTS


def replace_rows(file: str, rows: pd.DataFrame, **case: str) -> None:
    """`case` gives the first columns, and their values in these rows."""
    path = RESULTS / file
    tables = [rows.assign(**case)]
    if path.exists():
        old = pd.read_csv(path, dtype={"better": str})
        tables.insert(0, old[(old[list(case)] != pd.Series(case)).any(axis=1)])
    table = pd.concat(tables).round(4)
    table[[*case, *table.columns.drop(list(case))]].to_csv(path, index=False)
