"""Workbooks made from a template, with some of it changed."""

from dataclasses import replace

from tests.books import value_rows
from xlnn.book.protocol import Edit
from xlnn.commands.new import write_new
from xlnn.project.recipe_file import load_recipe
from xlnn.sheets.starter import draw_starter


def starter(folder, template, language="en", suffix=".xlsx", **changes):
    """Keywords with a capital are settings; the others are fields of the recipe or its data."""
    recipe = load_recipe(template)
    settings = {name: changes.pop(name) for name in list(changes) if name[0].isupper()}
    columns = {name: changes.pop(name) for name in list(changes) if hasattr(recipe.data, name)}
    if "inputs" in columns:
        columns.setdefault("split", ())
    changes["data"] = replace(recipe.data, **columns)
    edit, path = Edit(), folder / f"{template}-{len(list(folder.iterdir()))}{suffix}"
    draw_starter(edit, replace(recipe, settings=recipe.settings | settings, **changes), language)
    write_new(edit, path)
    return path


def values(book, name):
    """The name's values, row after row."""
    return [value for row in value_rows(book, name) for value in row]
