"""A multipart form, taken apart as it arrives, so that its file is written only once."""

from python_multipart.multipart import MultipartParser, parse_options_header

from core.errors import InvalidInputError
from service.runtime.spool import SMALL_BYTES, Body, Collector

_MAX_FIELDS = 50_000
_MAX_FIELD_BYTES = 8 * SMALL_BYTES


class Form:
    """Stands in for `file`, which it fills. The other parts are added to `fields`."""

    def __init__(self, content_type: bytes, file: Collector, fields: list[tuple[str, str]]) -> None:
        self._file, self._fields = file, fields
        self._header, self._value = bytearray(), bytearray()
        self._disposition: dict[bytes, bytes] = {}
        self._parts = self._field_bytes = 0
        self._has_file = self._complete = False
        if not (boundary := parse_options_header(content_type)[1].get(b"boundary")):
            raise InvalidInputError("The Content-Type of the multipart form names no boundary.")
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": lambda data, a, b: self._header.extend(data[a:b]),
                    "on_header_value": lambda data, a, b: self._value.extend(data[a:b]),
                    "on_header_end": self._end_header,
                    "on_part_data": self._add_data,
                    "on_part_end": self._end_part,
                    "on_end": self._end,
                },
            )
        except ValueError:
            raise _malformed() from None

    def add(self, piece: bytes) -> None:
        try:
            self._parser.write(piece)
        except ValueError:
            raise _malformed() from None

    def body(self) -> Body:
        if not self._complete:
            raise _malformed()
        if not self._has_file:
            raise InvalidInputError(
                "Choose a file: the form has no file. With curl, write -F file=@table.csv."
            )
        return self._file.body()

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = parse_options_header(bytes(self._value))[1]
        self._header.clear()
        self._value.clear()

    def _add_data(self, data: bytes, start: int, stop: int) -> None:
        if b"filename" in self._disposition:
            if self._has_file:
                raise InvalidInputError("The form has more than one file; send one table.")
            self._file.add(data[start:stop])
            return
        self._value += data[start:stop]
        self._field_bytes += stop - start
        if self._field_bytes > _MAX_FIELD_BYTES:
            raise InvalidInputError(
                f"The form's fields hold more than {_MAX_FIELD_BYTES:,} bytes; send the table "
                "as a file, which with curl is -F file=@table.csv."
            )

    def _end_part(self) -> None:
        self._parts += 1
        if self._parts > _MAX_FIELDS:
            raise InvalidInputError(f"The form has more than {_MAX_FIELDS:,} fields.")
        # A browser sends a file with no name and no bytes when none was chosen.
        self._has_file |= bool(self._disposition.get(b"filename") or self._file.size)
        if self._value:
            self._fields.append(
                (self._disposition.get(b"name", b"").decode(), self._value.decode())
            )
        self._disposition = {}
        self._value.clear()

    def _end(self) -> None:
        self._complete = True


def _malformed() -> InvalidInputError:
    return InvalidInputError("The multipart form is malformed or cut short.")
