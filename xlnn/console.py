"""Print for the command line: results on standard output, progress and refusals on error."""

import io
import json
import math
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import click

from xlnn.batch import Outcome
from xlnn.commands.progress import Progress, Watcher
from xlnn.commands.results import Result
from xlnn.errors import Refusal
from xlnn.sheets.captions import Captions
from xlnn.translation import language_in_use, translated

# A job that is over sooner shows no bar, and so never imports Rich.
_SECONDS_BEFORE_BAR = 0.4


def use_utf8() -> None:
    """Make redirected output UTF-8, not Windows' code page, and let no character end a run."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            is_chosen = stream.isatty() or os.environ.get("PYTHONIOENCODING")
            stream.reconfigure(encoding=None if is_chosen else "utf-8", errors="backslashreplace")


@contextmanager
def progress_bar(label: str) -> Iterator[Watcher]:
    """Give a watcher that draws a progress bar, in a terminal, if the job runs long enough."""
    started, bar, is_watched = time.perf_counter(), None, sys.stderr.isatty()

    def watch(now: Progress) -> None:
        nonlocal bar
        if bar is None and is_watched and time.perf_counter() - started > _SECONDS_BEFORE_BAR:
            bar = stack.enter_context(_new_bar(label))
        if bar:
            loss = "" if math.isnan(now.loss) else f"loss {now.loss:.6g}"
            bar.update(bar.task_ids[0], completed=now.done, total=now.total, loss=loss)

    with ExitStack() as stack:
        yield watch
        if bar:  # a job may be done, by Tolerance for one, well short of its total
            bar.update(bar.task_ids[0], total=bar.tasks[0].completed)


def _new_bar(label: str) -> Any:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn(label),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[loss]}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        refresh_per_second=5,
        redirect_stdout=False,
    )
    bar.add_task(label, loss="")
    return bar


def show(book: object, result: Result | Refusal | dict[str, str], as_json: bool) -> None:
    """Print one result, or a refusal, as text or as JSON."""
    if isinstance(result, Refusal):
        named = "" if book is None or str(book) in str(result) else f"{book}: "
        click.echo(translated("Error: {}").format(f"{named}{result}"), err=True)
    if as_json:
        click.echo(_json(book, result))
    elif isinstance(result, dict):
        click.echo("\n".join(f"{name:<14}{about}" for name, about in result.items()))
    elif not isinstance(result, Refusal):
        click.echo(translated(result.summary()))


def show_all(
    outcomes: list[Outcome], languages: Mapping[Path, str], asked: int, as_json: bool
) -> None:
    """Print a table with a line per book. Beside JSON it goes to standard error.

    A line's text is in its book's language, and the rest in that of most books.
    """
    for book, result in outcomes if as_json else ():
        click.echo(_json(book, result))
    used = Counter([languages[book] for book, _ in outcomes] or ["en"])
    words = Captions(used.most_common(1)[0][0], "batch")
    is_audit = any(hasattr(result, "state") for _, result in outcomes)
    states = ("right", "wrong", "blank", "unfinished") if is_audit else ("done",)
    width = max((len(str(book)) for book, _ in outcomes), default=0)
    state_width = max(len(words(state)) for state in (*states, "refused"))
    counts = Counter(dict.fromkeys((*states[:3], "refused"), 0))
    for book, result in outcomes:
        if isinstance(result, Refusal):
            state, detail = "refused", str(result)
        else:
            language_in_use.set(languages[book])
            state, line = getattr(result, "state", "done"), result.summary().partition("\n")[0]
            detail = translated(line).removeprefix(f"{book}: ")
        click.echo(f"{book!s:<{width}}  {words(state):<{state_width}}  {detail}", err=as_json)
        counts[state] += 1
    if asked > len(outcomes):
        counts["not_started"] = asked - len(outcomes)
    counted = (words("count", count=count, state=words(state)) for state, count in counts.items())
    click.echo(words("total", books=asked, counts=", ".join(counted)), err=as_json)


def exit_status(result: Result | Refusal) -> int:
    """Return 1 for a wrong cell, 2 for a refusal or an audit with no verdict, and otherwise 0."""
    if getattr(result, "wrong", False):
        return 1
    doubts = getattr(result, "doubts", ())
    return 2 if doubts or isinstance(result, Refusal) else 0


def _json(book: object, result: object) -> str:
    if not isinstance(result, Refusal):
        return json.dumps(_plain(result))
    details = {"place": result.place, "problem": result.problem, "fix": result.fix}
    return json.dumps({"book": book and str(book), "error": str(result), **details})


def _plain(value: Any) -> Any:
    """Fields that are kept out of a result's repr, such as whole arrays, stay out of JSON too."""
    if is_dataclass(value):
        return {f.name: _plain(getattr(value, f.name)) for f in fields(value) if f.repr}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
