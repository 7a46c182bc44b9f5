"""Write the synthetic cohort to files."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet
from pydantic import ValidationError

from simstudy.api.folder import claim, replacing
from simstudy.config.messages import first_problem
from simstudy.core.errors import InputError
from simstudy.core.files import whole_file
from simstudy.generating.synthetic import Synthetic, stand_in


def write_synthetic(folder: Path, *, as_parquet: bool = False, **options: object) -> list[Path]:
    """Write the cohort and its prescriptions. `options` are those of `data.synthetic`."""
    try:
        spec = Synthetic.model_validate(options)
    except ValidationError as error:
        place, problem = first_problem(error)
        raise InputError(f"{place[0]}: {problem}") from None
    suffix = "parquet" if as_parquet else "csv"
    paths = [folder / f"synthetic_{name}.{suffix}" for name in ("cohort", "prescriptions")]
    names = [path.name for path in paths]
    claim(folder, names)
    made = stand_in(spec)
    with replacing(folder, names) as draft:
        for path, frame in zip(paths, (made.cohort, made.prescriptions), strict=True):
            with whole_file(draft / path.name) as partial:
                (parquet.write_table if as_parquet else csv.write_csv)(_with_dates(frame), partial)
    return paths


def _with_dates(frame: pd.DataFrame) -> pa.Table:
    """Days, without the time of day that pandas gives them."""
    columns = {name: pa.array(column) for name, column in frame.items()}
    dated = (name for name, column in columns.items() if pa.types.is_timestamp(column.type))
    return pa.table(columns | {name: columns[name].cast(pa.date32()) for name in dated})
