"""Whether a value shows that it was not built on the newest read."""

from collections.abc import Mapping

MISSING = object()


def keeps_some(old: object, new: object, value: object) -> bool:
    """Whether `value` has any part of the change from `old` to `new`, or has changed it further."""
    if isinstance(old, Mapping) and isinstance(new, Mapping) and isinstance(value, Mapping):
        fields = ([it.get(key, MISSING) for it in (old, new, value)] for key in {*old, *new})
        return any(keeps_some(*field) for field in fields if field[0] != field[1])
    if isinstance(old, list) and isinstance(new, list) and isinstance(value, list):
        added, removed = ([it for it in a if it not in b] for a, b in [(new, old), (old, new)])
        kept = [it in value for it in added] + [it not in value for it in removed]
        return any(kept) or not kept
    return value != old
