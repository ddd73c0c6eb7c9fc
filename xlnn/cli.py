"""Build the command line from `command_table`. Each command calls the function of its name."""

import atexit
import ctypes
import gc
import math
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any, NoReturn

import click

import xlnn
from xlnn import console
from xlnn.batch import as_refusal, find_books, run_batch
from xlnn.command_table import COMMANDS
from xlnn.commands.progress import Progress
from xlnn.commands.results import Result
from xlnn.errors import BadInput
from xlnn.translation import language_in_use

_JSON = click.Option(["--json", "as_json"], is_flag=True, help="Print a JSON object per book.")
_FAILED, _INTERRUPTED = 3, 130
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # as in malloc.h


class _Finished(SystemExit):
    """A command that has run to its end exits with this, and only so with status 1."""


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nStopped by Ctrl-C.", err=True)
            sys.exit(_INTERRUPTED)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        """Keep status 1 for `audit`: Python, click and Rich all end with it when in trouble."""
        try:
            return super().main(*args, **kwargs)
        except SystemExit as end:
            if end.code != 1 or isinstance(end, _Finished):
                raise
            sys.exit(_FAILED)
        except BaseException as error:
            with suppress(OSError):
                click.echo(f"Error: xlnn could not finish ({error!r}).", err=True)
            sys.exit(_FAILED)


def _example(lines: str) -> str:
    return f"\b\nExample:\n{indent(lines, '  ')}"  # \b keeps click from rewrapping it


@click.group(
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_example("xlnn demo\nxlnn fit --help"),
)
@click.version_option(package_name="xlnn")
def main() -> None:
    """Neural networks that you can check, cell by cell, in a spreadsheet.

    Exit status: 0 done, 1 audit found a wrong cell, 2 refused or no verdict (the file is left as
    it was), 3 the result could not be printed, 130 cut short by Ctrl-C.
    """
    console.use_utf8()
    # Our products of matrices are too small to gain from threads, and --jobs needs the cores.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    # There is little garbage, and Python's last look for it is an eighth of a small job.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)


def _return_large_arrays() -> None:
    """Keep glibc from holding on to what each thread frees, a quarter of a long fit's memory."""
    if mallopt := sys.platform == "linux" and getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 2**22)
        mallopt(_TRIM_THRESHOLD, 2**23)
        mallopt(_ARENA_MAX, 1)


def _run(name: str, as_json: bool, **given: Any) -> NoReturn:
    """Call the function, show its result and exit. An option that is left out has its default."""
    function, label = getattr(xlnn, name), COMMANDS[name].progress
    options = {key: value for key, value in given.items() if value not in (None, ())}
    if name == "fit":
        _return_large_arrays()
    book = options.get("book") or options.get("out") or options.get("table")
    try:
        if "books" in options:
            book, jobs, scheduler = None, options.pop("jobs"), options.pop("scheduler", None)
            _merge_ranges(options)
            books = find_books(options.pop("books"))
            if len(books) > 1 or scheduler:
                if "out" in options or "data" in options:
                    problem = "-o and --data take one BOOK, on this machine."
                    raise BadInput(problem, "Run each on its own.")
                _run_many(partial(function, **options), books, jobs, scheduler, as_json)
            book = options["book"] = books[0]
        with console.progress_bar(label or "") as watcher:
            result = function(**options, watcher=watcher) if label else function(**options)
    except Exception as error:
        result = as_refusal(error)
    console.show(book, result, as_json)
    raise _Finished(console.exit_status(result))


def _merge_ranges(options: dict[str, Any]) -> None:
    """Make one mapping of `audit`'s --ranges FILE and its --range NAME=ADDRESS, which wins."""
    if options.keys() & {"ranges", "range_pairs"}:
        from xlnn.auditing.ranges import read_ranges

        pairs = (pair.partition("=") for pair in options.pop("range_pairs", ()))
        given = {name.strip(): address for name, _, address in pairs}
        options["ranges"] = read_ranges(options.get("ranges") or {}) | given


def _run_many(
    action: Callable[..., Result], books: list[Path], jobs: int, scheduler: str | None, json: bool
) -> NoReturn:
    results, languages = {}, {}
    with console.progress_bar("Books") as watcher:
        for book, result in run_batch(action, books, jobs, scheduler):
            results[book] = result
            languages[book] = getattr(result, "language", language_in_use.get())
            watcher(Progress(len(results), len(books), getattr(result, "loss", math.nan)))
    outcomes = [(book, results[book]) for book in books if book in results]
    try:
        console.show_all(outcomes, languages, len(books), json)
    except OSError:  # the books are saved, so this is no refusal
        sys.exit(_FAILED)
    left_some = len(results) < len(books)
    raise _Finished(_INTERRUPTED if left_some else max(map(console.exit_status, results.values())))


for _name, _command in COMMANDS.items():
    main.add_command(
        click.Command(
            _name,
            callback=partial(_run, _name),
            params=[*_command.parameters, _JSON],
            help=_command.help,
            epilog=_example(_command.example),
        )
    )
