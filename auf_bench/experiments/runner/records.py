"""Tables as the plain data that a saved record holds."""

import json

import pandas as pd


def json_rows(table: pd.DataFrame) -> list[str]:
    """Each row as a JSON object, without its missing values."""
    columns = {name: table[name].tolist() for name in table.columns}
    rows = ({name: values[i] for name, values in columns.items()} for i in range(len(table)))
    return [
        json.dumps({k: v for k, v in row.items() if not pd.isna(v)}, ensure_ascii=False)
        for row in rows
    ]
