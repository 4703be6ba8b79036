"""Errors that are the user's to mend: each names its cause and its fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class HarnessError(ValueError):
    """Bad config or input. The command line prints it without a traceback and exits with 2."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}\n  {self.fix}" if self.fix else self.cause


def nearest(word: str, choices: Iterable[str]) -> list[str]:
    """Return up to three choices that `word` may be a misspelling of, the likeliest first."""
    folded = {choice.casefold(): choice for choice in choices}
    return [folded[match] for match in get_close_matches(word.casefold(), folded, n=3)]


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short.

    >>> listing("abcd", most=2)
    'a, b and 2 more'
    """
    words = [str(item) for item in items]
    shown = ", ".join(words[:most])
    return f"{shown} and {len(words) - most} more" if len(words) > most else shown


def unknown(kind: str, word: str, choices: Iterable[str]) -> HarnessError:
    """Build the error for a name that is none of `choices`."""
    choices = list(choices)
    guess = nearest(word, choices)
    hint = f' Did you mean "{guess[0]}"?' if guess else ""
    return HarnessError(f'unknown {kind} "{word}".{hint}', f"Choose from: {listing(choices, 24)}")


def one_line(error: BaseException, most: int = 400) -> str:
    """Describe someone else's exception in one line."""
    text = " ".join(str(error).split())
    text = text if len(text) <= most else f"{text[:most]}..."
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
