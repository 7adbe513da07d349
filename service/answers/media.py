"""The media types of an answer."""

JSON = "application/json"
CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
ARROW_FILE = "application/vnd.apache.arrow.file"
PARQUET = "application/vnd.apache.parquet"

# The answers that are flat tables, and how their files are named.
EXTENSIONS = {CSV: "csv", ARROW: "arrows", ARROW_FILE: "arrow", PARQUET: "parquet"}
