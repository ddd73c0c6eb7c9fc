"""Several commands read and check these arguments in the same way."""

from collections.abc import Sequence
from numbers import Integral

from xlnn.errors import BadInput
from xlnn.languages import LANGUAGES


def require_count(option: str, value: object) -> None:
    """Refuse a value that is not a whole number from 1."""
    if isinstance(value, bool) or not (isinstance(value, Integral) and 1 <= int(value) < 1e12):
        raise BadInput(f"{option} is {value!r}.", "Give a whole number from 1.")


def checked_language(lang: str) -> str:
    """Return a language's code in lower case, or refuse one that has no captions."""
    if lang.lower() not in LANGUAGES:
        raise BadInput(f"There are no captions in {lang}.", f"Choose {', '.join(LANGUAGES)}.")
    return lang.lower()


def layer_sizes(layers: str | Sequence[int]) -> tuple[int, ...]:
    """Return the sizes that --layers gives, or refuse what are not whole numbers."""
    try:
        return tuple(map(int, layers.split(",") if isinstance(layers, str) else map(str, layers)))
    except ValueError:
        problem = f"The layers are {layers}."
        raise BadInput(problem, "Give whole numbers with commas between, as in 2,3,1.") from None


def target_columns(target: str | Sequence[str] | None) -> list[str]:
    """List the columns that --target names, whether it was given once, often or not at all."""
    return [target] if isinstance(target, str) else list(target or ())
