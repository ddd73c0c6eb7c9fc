"""`xlnn new` makes a workbook that is ready to train."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xlnn.book.edited import EditedBook
from xlnn.book.protocol import Edit
from xlnn.book.xlsx.file_book import FileBook, Finish
from xlnn.commands.arguments import checked_language, layer_sizes, target_columns
from xlnn.data.options import NO_OPTIONS, ReadOptions, Repeated
from xlnn.data.reader import TableSource
from xlnn.errors import BadInput
from xlnn.model import Model
from xlnn.nn.network import Network
from xlnn.nn.scaling import Scaling
from xlnn.project.loader import load_project
from xlnn.project.names import STATUS
from xlnn.project.recipe import Recipe, sample_recipe, weight_count
from xlnn.project.recipe_file import load_recipe, template_names
from xlnn.project.state import started
from xlnn.project.types import RenderContext
from xlnn.sheets.publish import compose
from xlnn.sheets.starter import draw_starter
from xlnn.sheets.tabs import put_in_order_of_use


@dataclass(frozen=True)
class Created:
    """This says what a new workbook holds."""

    book: str
    layers: list[int]  # the inputs, then each layer's neurons
    weights: int
    rows: int
    notes: list[str]

    def summary(self) -> str:
        """Return the lines that the command prints."""
        shape = "-".join(map(str, self.layers))
        made = (
            f"Made {self.book}: layers {shape}, {self.weights:,} weights "
            f"and {self.rows:,} {'row' if self.rows == 1 else 'rows'} of data."
        )
        return "\n".join([made, *self.notes])


def new(
    out: str | Path,
    *,
    template: str | Path | None = None,
    layers: str | Sequence[int] | None = None,
    data: TableSource | None = None,
    target: str | Sequence[str] | None = None,
    drop: Repeated = (),
    category: Repeated = (),
    number: Repeated = (),
    missing: Repeated = (),
    sheet: str | None = None,
    model: Model | Network | None = None,
    exercise: bool = False,
    length: str = "one",
    lang: str = "en",
    force: bool = False,
) -> Created:
    """Make a workbook from a template or a recipe file, layers' sizes, a table, or a model.

    `layers` or `model` may go with `data`. An `out` that ends in .xlsm has buttons. An `exercise`
    has blanks for a student to fill in, ticks each as it is typed, and comes in a `length`.
    `drop`, `category`, `number`, `missing` and `sheet` overrule how the table is read.
    """
    language = checked_language(lang)
    _check_choice(template, layers, data, target, model)
    sizes = None if layers is None else layer_sizes(layers)
    targets = target_columns(target)
    if exercise and (data is not None or model is not None):
        problem = "An exercise is made from a template or layers."
        raise BadInput(problem, "Leave out --data or the model.")
    options = ReadOptions.of(drop, category, number, missing, sheet)
    if options != NO_OPTIONS and (data is None or model is not None):
        problem = f"--{options.rows()[0][0]} says how to read a table for a new network."
        raise BadInput(problem, "Give it with --data and no model, or leave it out.")
    edit, scaling = Edit(), None
    notes: Sequence[str] = ()
    if model is not None:
        from xlnn.sheets.model_start import draw_model_or_network

        scaling, notes = draw_model_or_network(edit, model, data, targets, language)
    elif data is not None:
        from xlnn.sheets.preparation import sentences
        from xlnn.sheets.table_start import draw_table, table_as_it_is, table_recipe

        examples, preparation = table_as_it_is(data, targets, options)
        recipe = table_recipe(examples, preparation, language)
        draw_starter(edit, recipe if sizes is None else recipe.with_layers(sizes), language)
        draw_table(edit, examples, preparation, language)
        notes = sentences(preparation.notes, language)
    else:
        recipe = sample_recipe(sizes or ()) if template is None else load_recipe(template)
        if exercise:
            return _exercise(out, recipe, length, language, force)
        draw_starter(edit, recipe, language)
    is_lesson = model is None and data is None
    return write_new(edit, out, force, scaling, notes=notes, is_lesson=is_lesson)[0]


def templates(lang: str = "en") -> dict[str, str]:
    """Return each template's title, by the name that `new` takes."""
    return {name: load_recipe(name).notes_in(lang).title for name in template_names()}


def write_new(
    edit: Edit,
    out: str | Path,
    force: bool = False,
    fitted_with: Scaling | None = None,
    action: str = "new",
    notes: Sequence[str] = (),
    is_lesson: bool = False,
) -> tuple[Created, RenderContext]:
    """Add the engine's sheets to the user's, which `edit` has drawn, and save them as a book."""
    finish, warnings = _buttons_for(out)
    book = FileBook.create(Path(out), force)
    project = load_project(EditedBook(edit=edit))
    parsed = project.parsed
    context = project.context(action, started(parsed, parsed.weights, fitted_with))
    context = replace(context, is_lesson=is_lesson)
    compose(project, context, edit)
    if action == "fit":
        put_in_order_of_use(edit, parsed.language)
    elif first_sight := edit.names[STATUS]:
        edit.active = edit.active or first_sight.sheet
    book.write(edit, finish)
    rows = len(parsed.data.inputs)
    return Created(str(out), parsed.sizes, parsed.weight_count, rows, [*notes, *warnings]), context


def _check_choice(
    template: object, layers: object, data: object, target: object, model: object
) -> None:
    if model is not None and (template is not None or layers is not None):
        raise BadInput("A model has layers of its own.", "Leave out the template and the layers.")
    if template is None and layers is None and data is None and model is None:
        raise BadInput(
            "There is nothing to make the workbook from.",
            "Give a template (--template xor), layers (--layers 2,3,1) "
            "or a table (--data TABLE --target COLUMN).",
        )
    if template is not None and (layers is not None or data is not None):
        problem = "A template has layers and data of its own."
        raise BadInput(problem, "Give either --template, or --layers and --data.")
    if target and data is None:
        raise BadInput("A target is a column of a table.", "Give the table too, with --data.")


def _exercise(out: str | Path, recipe: Recipe, length: str, language: str, force: bool) -> Created:
    """Draw one sheet alone, since the engine's sheets would give the answers away."""
    from xlnn.project.exercise import Exercise
    from xlnn.sheets.exercise import draw_exercise

    edit, exercise = Edit(), Exercise.of(recipe, length, language)
    rows = exercise.rows
    draw_exercise(edit, exercise, recipe.source)
    finish, notes = _buttons_for(out)
    FileBook.create(Path(out), force).write(edit, finish)
    notes.append("Fill in its yellow cells. It ticks them, and `xlnn audit` names each mistake.")
    return Created(str(out), list(recipe.sizes), weight_count(recipe.sizes), rows, notes)


def _buttons_for(out: str | Path) -> tuple[Finish | None, list[str]]:
    """Return what gives an .xlsm its buttons, and any warning that they will not work."""
    if Path(out).suffix.lower() != ".xlsm":
        return None, []
    from xlnn.macros.controls import add_buttons
    from xlnn.macros.troubleshooting import warnings_about

    return add_buttons, warnings_about(Path(out))
