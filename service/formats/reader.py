"""The one way in for a table: a file's bytes to its named columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from core.errors import InvalidInputError
from service.formats.archives import COMPRESSED, unzip, zipped_file
from service.formats.from_csv import is_small, read_csv
from service.formats.from_json import JsonBody, json_table, parse_json
from service.formats.table import Table, Wanted
from service.limits import Limits
from service.runtime.spool import SMALL_BYTES, Body

__all__ = ["Upload", "is_packed", "open_file", "unzip"]

_JSON = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*+(?:\{\s*+["}\']|\[\s*+[\[{\]])|(?:\xff\xfe|\xfe\xff\0)[\[{]'
)
# How each binary format begins.
_BINARY = re.compile(
    rb"(?P<zip>PK\x03\x04)|(?P<xls>\xd0\xcf\x11\xe0)|(?P<parquet>PAR1\x15)"
    rb"|(?P<arrow>ARROW1[\0 ]|\xff{4})|(?P<stata><stata_dta>|[f-s][\x01\x02]\x01)"
    rb"|(?P<sas7bdat>\0{12}\xc2\xea\x81\x60)|(?P<xport>HEADER RECORD\*{7})|(?P<spss>\$FL[23])"
)


@dataclass(slots=True)
class Upload:
    """The file that holds a table; parsed already if it is JSON, which may hold options too."""

    file: Body
    json: JsonBody | None

    @property
    def is_plain(self) -> bool:
        """Whether it is read with no library to load: JSON, or a small CSV file in ASCII."""
        return self.json is not None or (is_small(self.file) and _is_ascii_text(self.file[:]))

    def batches(self, wanted: Wanted) -> Iterator[Table]:
        """At least one. Only CSV and Parquet files come in several, of some megabytes each."""
        if self.json:
            return iter([json_table(self.json, wanted)])
        binary = _BINARY.match(self.file[:32])
        if not binary:
            return read_csv(self.file, wanted)
        if binary["zip"]:
            inner = zipped_file(self.file, wanted.options.sheet, wanted.limits)
            if inner is not None:
                return _read_zipped(inner, wanted)
        return _read_binary(binary.lastgroup or "", self.file, wanted)

    def table(self, wanted: Wanted) -> Table:
        """All the rows. The columns of a long file wait on disk."""
        batches = self.batches(wanted)
        if (first := next(batches)).last:
            return first
        from service.formats.long_table import join

        joined = join(chain([first], batches), wanted)
        return joined or self.table(replace(wanted, all_text=True))


def open_file(data: Body, limits: Limits, lines: bool = True) -> Upload:
    """The format is told from the bytes, since curl's default Content-Type says nothing."""
    if not data:
        raise InvalidInputError("The request has no table: send JSON rows, or a file.")
    if not _JSON.match(data[:SMALL_BYTES]):
        return Upload(data, None)
    limits.json_bytes.check(len(data), "bytes of JSON")
    return Upload(data, parse_json(data[:], limits, lines))


def is_packed(data: Body) -> bool:
    """Whether a file is of a format that can unpack to any size."""
    start = data[:32]
    return start.startswith(COMPRESSED) or _BINARY.match(start) is not None


def _is_ascii_text(data: bytes) -> bool:
    return data.isascii() and b"\0" not in data and not is_packed(data)


def _read_zipped(file: Body, wanted: Wanted) -> Iterator[Table]:
    if file[:2] == b"PK":
        # A workbook. A zip within a zip is not opened, since one can hold itself.
        return _read_binary("zip", file, wanted)
    return open_file(file, wanted.limits).batches(wanted)


def _read_binary(kind: str, file: Body, wanted: Wanted) -> Iterator[Table]:
    if kind == "spss":
        raise InvalidInputError("This is an SPSS file; save it as CSV, xlsx or Stata from SPSS.")
    if kind in ("zip", "xls"):
        from service.formats.from_workbook import read_workbook

        return read_workbook(file, wanted)
    from service.formats.from_columnar import read_arrow, read_parquet, read_statistics

    if kind in ("parquet", "arrow"):
        return (read_parquet if kind == "parquet" else read_arrow)(file, wanted)
    return read_statistics(kind, file, wanted)
