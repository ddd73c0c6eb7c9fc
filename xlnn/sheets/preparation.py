"""The Preparation sheet shows how a table's columns became `Inputs`. It is drawn once."""

from xlnn.book.protocol import Edit
from xlnn.data import CATEGORIES, COLUMNS, INPUTS, NOTES, OPTIONS, SPARE
from xlnn.data.interval import Interval
from xlnn.data.preprocessing import Preparation
from xlnn.data.table import Note, some_of
from xlnn.data.transforms import TRANSFORMS
from xlnn.project.interval_cells import interval_blocks
from xlnn.project.preparation_cells import as_blocks
from xlnn.sheets import theme
from xlnn.sheets.blocks import Heading, Prose
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Layout
from xlnn.sheets.page import Page, width_for
from xlnn.sheets.tables import ShortTable

KEY = "preparation"

_HEADS = {
    COLUMNS: ("column", "kind", "lowest", "highest", "lower_limit", "upper_limit"),
    INPUTS: ("column", "input", "step", "fill", "centre", "spread"),
    CATEGORIES: ("column", "category", "input_number"),
    OPTIONS: ("option", "option_value", "option_form"),
}


def sentences(notes: tuple[Note, ...], language: str) -> list[str]:
    """Say what the user should know about their table, in a sentence for each kind of thing."""
    words = Captions(language, KEY)
    listed: dict[str, list[str]] = {}
    for caption, column, rows in notes:
        listed.setdefault(caption, []).append(f"{column} ({rows:,})" if rows else column)
    return [words(caption, columns=some_of(columns)) for caption, columns in listed.items()]


def draw_preparation(
    edit: Edit, preparation: Preparation, language: str, interval: Interval | None = None
) -> None:
    """Draw the sheet and its hidden copy, which also takes an interval that has no Fit sheet."""
    words = Captions(language, KEY)
    page = Page(edit, words("tab"), words)
    page.header(words("title"), words("note"))
    headers = [f.name for f in preparation.fields] + [t.name for t in preparation.targets]
    sheet = Layout(page, _width(headers), _width(preparation.input_names), *[16] * 4)
    notes = sentences(preparation.notes, language)
    sheet.add(Heading(words("notes")), *map(Prose, notes or [words("nothing_to_note")]))
    if notes:
        sheet.define(NOTES, page.area(sheet.row - len(notes), 1, len(notes)))
    formats = {field.name: field.number_format for field in preparation.fields}
    used = {each.step for field in preparation.fields for each in field.inputs}
    legends = {
        COLUMNS: [words("columns_legend")],
        INPUTS: [words(f"step_{step}") for step in TRANSFORMS if step in used],
        CATEGORIES: [words("categories_legend")],
        OPTIONS: [words("options_legend")],
    }
    blocks = as_blocks(preparation)
    for name, block in blocks.items():
        heads, texts = list(map(words, _HEADS[name])), 3 if name in (INPUTS, OPTIONS) else 2
        heads += [words("effect")] * (block.shape[1] - len(heads))
        styles = [theme.NAME] * texts + [theme.FIGURE] * (len(heads) - texts)
        sheet.add(Heading(words(name)), *(Prose(line, theme.LEGEND) for line in legends[name]))
        sheet.add(ShortTable(name, heads, styles, block))
        # The figures up to the fourth column are in the table's own units.
        for row, (column, *_) in enumerate(block.rows() if name in (COLUMNS, INPUTS) else ()):
            style = theme.FIGURE._replace(number=formats.get(str(column), "General"))
            page.paint(sheet[name].part(row, texts, 1, 4 - texts), style)
    sheet.finish()
    hidden = {name + SPARE: block for name, block in blocks.items()}
    if interval is not None:
        hidden |= interval_blocks(interval)
    edit.draw_hidden("xlnn preparation", hidden)


def _width(names: tuple[str, ...] | list[str]) -> float:
    return width_for(max(names, key=len), theme.NAME, least=20, most=44)
