"""What calamine does not tell about a workbook: how large a sheet is before it is read, which
formulas have no value, and the merged ranges of an ods file.

A sheet is read as a full grid, so one far-off cell costs as much as all those before it.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from xml.etree import ElementTree

from service.formats.table import check_shape
from service.limits import Limits
from service.runtime.spool import SMALL_BYTES, Body, Stream

Place = tuple[int, int]
Range = tuple[Place, Place]

# About what a cell takes in calamine and in Python together, and how often its text is copied.
_CELL_BYTES = 120
_TEXT_COPIES = 3
_TOO_MUCH = "bytes of memory needed for this sheet, up to its last cell,"

# A cell element that is not self-closing, and so may have a value.
_CELL = re.compile(rb"""\br=["']([A-Z]{1,3})([0-9]{1,9})["'][^<>]{0,200}(?<!/)>""")
_FORMULA = re.compile(rb"f(?<=[<:]f)[ >]")
# An empty value is a formula's result only if that is text.
_UNCOMPUTED = re.compile(
    rb"""\br=["']([A-Z]{1,3})([0-9]{1,9})["'](?:(?!t=["']str)[^<>]){0,200}+>\s*+"""
    rb"<(?:\w+:)?f\b[^<]*+(?:</(?:\w+:)?f>\s*+)?+(?!<(?:\w+:)?v>[^<])"
)
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[ />]")
_SHARED_CELL = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*+<(?:\w+:)?v>([0-9]{1,9})""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Survey:
    """By sheet. Places count from 0. `merged` is None if calamine knows the ranges."""

    limits: Limits
    uncomputed: dict[str, list[Place]] = field(default_factory=dict)
    merged: dict[str, list[Range]] | None = None

    def check(self, sheet: str) -> None:
        """Refuse a sheet that is too large, before it is read."""


def survey(data: Body, limits: Limits) -> Survey:
    limits.decoded_bytes.check(len(data) * _TEXT_COPIES, "bytes of memory needed for this workbook")
    if data[:2] != b"PK":
        return Survey(limits)
    archive = zipfile.ZipFile(Stream(data))
    size = sum(entry.file_size for entry in archive.infolist())
    limits.body_bytes.check(size, "bytes after decompression")
    limits.decoded_bytes.check(size, "bytes after decompression")
    if "content.xml" in archive.namelist():
        return _survey_ods(archive, limits)
    return _Xlsx(archive, limits) if "xl/workbook.xml" in archive.namelist() else Survey(limits)


def check_grid(limits: Limits, n_rows: int, n_columns: int, text_bytes: int = 0) -> None:
    check_shape(limits, n_rows, n_columns)
    limits.body_bytes.check(text_bytes * _TEXT_COPIES, "bytes after decompression")
    size = n_rows * n_columns * _CELL_BYTES + text_bytes * _TEXT_COPIES
    limits.decoded_bytes.check(size, _TOO_MUCH)


class _Xlsx(Survey):
    def __init__(self, archive: zipfile.ZipFile, limits: Limits) -> None:
        super().__init__(limits)
        self._archive = archive
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        paths = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self._paths = {
            sheet.get("name"): paths[value][1:]
            for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(
                "*/{*}sheet"
            )
            for key, value in sheet.items()
            if key.endswith("}id") and value in paths
        }
        shared = b"".join(
            archive.read(n) for n in archive.namelist() if "sharedstrings" in n.lower()
        )
        limits.decoded_bytes.check(shared.count(b"<") * _CELL_BYTES // 4, _TOO_MUCH)
        starts = [entry.start() for entry in _SHARED_TEXT.finditer(shared)]
        self._lengths = dict(enumerate(b - a for a, b in pairwise([*starts, len(shared)])))

    def check(self, sheet: str) -> None:
        n_rows = n_columns = text_bytes = 0
        uncomputed: dict[int, int] = {}
        for xml in self._pieces(self._paths[sheet]):
            # Text is stored once, but unpacked for each cell that has it.
            text_bytes += sum(self._lengths.get(int(i), 0) for i in _SHARED_CELL.findall(xml))
            for_columns, for_rows = zip(*_CELL.findall(xml), (b"A", b"0"), strict=True)
            n_rows = max(n_rows, *map(int, set(for_rows)))
            n_columns = max(n_columns, *map(_column_number, set(for_columns)))
            check_grid(self.limits, n_rows, n_columns, text_bytes)
            for letters, row in _UNCOMPUTED.findall(xml) if _FORMULA.search(xml) else ():
                uncomputed.setdefault(_column_number(letters) - 1, int(row) - 1)
        self.uncomputed[sheet] = [(row, column) for column, row in uncomputed.items()]

    def _pieces(self, path: str) -> Iterator[bytes]:
        """The sheet's XML, cut between cells."""
        rest = b""
        with self._archive.open(path) as file:
            while block := file.read(SMALL_BYTES):
                xml = rest + block
                cut = xml.rfind(b"c>") + 2 if b"c>" in block else len(xml)
                yield xml[:cut]
                rest = xml[cut:]
        yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters)))


def _survey_ods(archive: zipfile.ZipFile, limits: Limits) -> Survey:
    """Calamine reads all of its sheets at once, and any row or cell may say that it repeats."""
    merged: dict[str, list[Range]] = {}
    found, name = Survey(limits, merged=merged), ""
    row = column = height = width = repeats = earlier = text_bytes = 0
    for event, element in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
        tag = element.tag.removeprefix(_TABLE)

        def count(what: str, element: ElementTree.Element = element) -> int:
            return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))

        if (event, tag) == ("start", "table"):
            name, earlier = element.get(f"{_TABLE}name", ""), earlier + height * width
            row = height = width = 0
        elif (event, tag) == ("start", "table-row"):
            column, repeats = 0, count("rows-repeated")
        elif (event, tag) == ("end", "table-row"):
            row += repeats
            check_shape(limits, height, width)
            check_grid(limits, earlier + height * width, 1, text_bytes)
            element.clear()
        elif event == "end" and tag.endswith("table-cell"):
            times = count("columns-repeated")
            if element.get(_VALUE_TYPE) or len(element) or element.get(f"{_TABLE}formula"):
                height, width = row + repeats, max(width, column + times)
                text_bytes += times * repeats * sum(map(len, element.itertext()))
                if not (element.get(_VALUE_TYPE) or len(element)):
                    found.uncomputed.setdefault(name, []).append((row, column))
                end = row + count("rows-spanned") - 1, column + count("columns-spanned") - 1
                if end != (row, column):
                    merged.setdefault(name, []).append(((row, column), end))
            column += times
    return found
