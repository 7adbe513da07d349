"""The one way in for a table: a file's bytes to its named columns."""

import gzip
import re
import zlib
from dataclasses import dataclass

from core.errors import InvalidInputError
from service.formats.from_json import JsonBody, json_table, parse_json
from service.formats.table import Table, Wanted
from service.limits import Limits
from service.runtime.spool import SMALL_BYTES, Body, Collector, Stream

_JSON = re.compile(
    rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*["}\']|\[\s*[\[{\]])|(?:\xff\xfe|\xfe\xff\0)[\[{]'
)
PACKED = (b"\x1f\x8b", b"PAR1\x15", b"PK\x03\x04", b"ARROW1\0", b"\xff\xff\xff\xff")


@dataclass(slots=True)
class Upload:
    """The file that holds a table; parsed already if it is JSON, which may hold options too."""

    file: Body
    json: JsonBody | None

    def table(self, wanted: Wanted) -> Table:
        """Read the table. That lets go of the file's bytes, so it can be done once."""
        data, self.file = self.file, b""
        if self.json:
            return json_table(self.json, wanted)
        magic = data[:8]
        if magic.startswith(b"\xd0\xcf\x11\xe0"):
            raise InvalidInputError("This is an old or a protected Excel file; save it as xlsx.")
        if not is_packed(magic):
            from service.formats.from_csv import read_csv

            return read_csv(data, wanted)
        if magic.startswith(b"PK"):
            from service.formats.from_xlsx import read_xlsx as read
        elif magic.startswith(b"PAR1"):
            from service.formats.from_columnar import read_parquet as read
        else:
            from service.formats.from_columnar import read_arrow as read
        return read(data[:], wanted)


def open_file(data: Body, limits: Limits, lines: bool = True) -> Upload:
    """The format is told from the bytes, since curl's default Content-Type says nothing."""
    if not data:
        raise InvalidInputError("The request has no table: send JSON rows, or a file.")
    if not _JSON.match(data[:SMALL_BYTES]):
        return Upload(data, None)
    limits.json_bytes.check(len(data), "bytes of JSON")
    return Upload(data, parse_json(data[:], limits, lines))


def is_packed(data: Body) -> bool:
    return data[:8].startswith(PACKED)


def unzip(data: Body, limits: Limits) -> Body:
    """`data` itself, unless it is gzip."""
    if data[:2] != b"\x1f\x8b":
        return data
    unpacked = Collector()
    try:
        with gzip.open(Stream(data)) as file:
            while block := file.read(SMALL_BYTES):
                unpacked.add(block)
                limits.body_bytes.check(unpacked.size, "bytes after decompression")
    except (OSError, EOFError, zlib.error):
        raise InvalidInputError("The gzip data is damaged or cut short.") from None
    return unpacked.body()
