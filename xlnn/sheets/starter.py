"""A new workbook's owner fills in two sheets: Network and Data."""

from collections.abc import Sequence

from xlnn.book.block import Block
from xlnn.book.protocol import Edit
from xlnn.nn.dataset import SPLITS
from xlnn.project.names import (
    ACTIVATION,
    OWN_TABLE,
    SETTINGS,
    Setting,
    SettingValue,
    activations_for,
)
from xlnn.project.recipe import Recipe
from xlnn.sheets import theme
from xlnn.sheets.blocks import (
    Definition,
    Field,
    Heading,
    Prose,
    layer_heading,
    named_grid,
    numbered,
    weight_heads,
)
from xlnn.sheets.captions import Captions
from xlnn.sheets.layout import Layout
from xlnn.sheets.page import MAX_STYLED, Page, width_for
from xlnn.sheets.tables import Columns, LongTable

SPARE_ROWS = 3
WEIGHT_WIDTH = 14
WEIGHT = theme.TYPED._replace(number="0.0#######", shrink=True)


def draw_starter(edit: Edit, recipe: Recipe, language: str) -> None:
    """Draw the Network and Data sheets of a new workbook."""
    words = Captions(language, "starter")
    _draw_network(Page(edit, words("network_tab"), words), recipe)
    _draw_data(Page(edit, words("data_tab"), words), recipe)


def _draw_network(page: Page, recipe: Recipe) -> None:
    words, names, sheet = page.words, recipe.data.input_names, Layout(page, 16, *[WEIGHT_WIDTH] * 8)
    notes, shape = recipe.notes_in(words.language), "-".join(map(str, recipe.sizes))
    sheet.widen(max(recipe.sizes[:-1]) + 2)
    page.widths(2, *(width_for(name, theme.CAPTION, WEIGHT_WIDTH) for name in names))
    page.header(notes.title or words("network_title", shape=shape), words("network_note"))
    page.keep_for_buttons("network")
    steps = [f"{number}. {step}" for number, step in enumerate(notes.to_try, 1)]
    about = [Prose(line) for line in (notes.about, *steps) if line]
    if recipe.source:
        about.append(Prose(words("source", source=recipe.source), theme.NOTE))
    if about:
        sheet.add(Heading(words("to_try" if steps else "about")), *about)
    sheet.add(Heading(words("settings")))
    for name, setting in SETTINGS.items():
        value = words.language if name == "Language" else recipe.setting(name)
        _add_setting(sheet, name, setting, [value])
    for k, weights in enumerate(recipe.starting_weights(), 1):
        _add_layer(sheet, k, recipe, Block.of_numbers(weights))
    sheet.finish()


def _add_layer(sheet: Layout, k: int, recipe: Recipe, weights: Block) -> None:
    words, layer, last = sheet.words, recipe.layers[k - 1], len(recipe.layers)
    chosen = layer.activations[:1] if len(set(layer.activations)) == 1 else layer.activations
    offered = tuple(activations_for(k == last))
    sheet.add(layer_heading(words.language, k, last))
    _add_setting(sheet, f"Activation_{k}", Setting(ACTIVATION.default, words=offered), chosen)
    heads = weight_heads(words.language, layer)
    if k == 1:
        heads[:-1] = map("{}\n{}".format, recipe.data.input_names, heads)
    grid = named_grid(f"Weights_{k}", numbered("h", layer.neurons), heads, WEIGHT, weights)
    sheet.add(Definition(f"Weights_{k}", words("Weights")), grid)


def _add_setting(
    sheet: Layout, name: str, setting: Setting, values: Sequence[SettingValue]
) -> None:
    style = theme.TYPED._replace(number=theme.SWITCH) if setting.kind is bool else theme.TYPED
    meaning = sheet.words(name.partition("_")[0])
    sheet.add(Field(name, style, meaning, Block.of([[value] for value in values])))
    # A switch is not strict, since Excel may spell TRUE and FALSE otherwise.
    if choices := ("TRUE", "FALSE") if setting.kind is bool else setting.words:
        sheet.page.drop_down(sheet[name], choices, strict=setting.kind is None)


def _draw_data(page: Page, recipe: Recipe) -> None:
    data, sheet = recipe.data, Layout(page)
    page.header(page.words("data_title"), page.words("data_note"))
    tables = [
        ("Inputs", data.input_names, theme.BLUE, "i", Block(data.inputs)),
        ("Targets", data.target_names, theme.ORANGE, "h", Block(data.known_targets)),
    ]
    if data.row_weights is not None:
        weights = Block(data.row_weights[:, None])
        tables.append(("RowWeights", (page.words("row_weight"),), theme.GREY, "", weights))
    if recipe.split_column or data.split.any():
        marks = Block.of_codes(data.split, SPLITS)
        tables.append(("Split", (page.words("split"),), theme.GREY, "", marks))
    groups = [
        Columns(name, heads, theme.TYPED, name, colour, letter, values)
        for name, heads, colour, letter, values in tables
    ]
    by_column = data.inputs.size + data.known_targets.size > MAX_STYLED
    sheet.add(LongTable(groups, len(data.inputs), by_column, spare_rows=SPARE_ROWS))
    page.name(OWN_TABLE, sheet["Inputs"])
    if "Split" in sheet:
        page.drop_down(sheet["Split"].part(0, 0, len(data.inputs) + SPARE_ROWS), SPLITS)
    sheet.finish(frozen_rows=sheet.row - 1)
