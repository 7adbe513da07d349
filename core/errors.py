"""The one family of errors. Each carries a sentence that names the cause."""


class StumpboostError(Exception):
    """Something that the caller can be told about in so many words."""


class InvalidInputError(StumpboostError):
    """A table, option or document that cannot be used as it is."""


class TooLargeError(StumpboostError):
    """A body past a size limit."""


class NotFoundError(StumpboostError):
    """No such model, alias or job."""


class ConflictError(StumpboostError):
    """The request contradicts what is stored."""


class UnauthenticatedError(StumpboostError):
    """No key, or an unknown one."""


class ForbiddenError(StumpboostError):
    """The key, host or origin may not do this."""


class BusyError(StumpboostError):
    """The job queue is full."""


class UnavailableError(StumpboostError):
    """The store or a process is out of order for now."""


def quoted(value: object, limit: int = 80) -> str:
    """A caller's name or cell as it goes into a message: in quotes, and cut short."""
    text = str(value)
    return f"'{text[:limit]}…'" if len(text) > limit else f"'{text}'"


def listed(values: list[str], limit: int = 20) -> str:
    """The first few of a caller's names, and how many more there are."""
    shown = ", ".join(map(quoted, values[:limit]))
    return f"{shown} and {len(values) - limit:,} more" if len(values) > limit else shown
