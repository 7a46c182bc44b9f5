"""The `data` block: a file of the user's, or the synthetic cohort."""

from typing import Self

from pydantic import model_validator

from simstudy.core.errors import SettingError
from simstudy.generating.synthetic import Synthetic
from simstudy.reading.data_file import DataFile


class DataSource(DataFile):
    """A file of the user's own data and how to read it, or the synthetic cohort."""

    synthetic: Synthetic | None = None
    """A made-up cohort in place of `file`."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.synthetic and self.file:
            raise SettingError(
                "give `file` or `synthetic`, not both. To read a file, add "
                "`--set data.synthetic=null`.",
                "synthetic",
            )
        return self
