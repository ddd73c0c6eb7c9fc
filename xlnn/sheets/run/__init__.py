"""The Run sheet trains in formulas alone, from the weights as they are now.

Every command needs `spec` and `engine_values`. The other modules are loaded only to draw.
"""

from xlnn.book.block import Block
from xlnn.book.protocol import has_name
from xlnn.project.names import ANCHOR
from xlnn.project.types import RenderContext
from xlnn.sheets.page import Page

KEY = "run"
EDITION = 2


def layout(context: RenderContext) -> object | None:
    """Return a `RunSpec`, the `Obstacle` to one, or None if no sheet is wanted."""
    if context.parsed.run_length:
        from xlnn.sheets.run.spec import run_spec

        return run_spec(context)
    if has_name(context.book, ANCHOR + KEY):
        from xlnn.sheets.run.spec import Obstacle

        return Obstacle("switched_off")
    return None


def draw(page: Page, context: RenderContext) -> None:
    """Draw the sheet."""
    from xlnn.sheets.run.drawing import draw_obstacle, draw_run
    from xlnn.sheets.run.spec import Obstacle, RunSpec

    if isinstance(spec := layout(context), Obstacle):
        draw_obstacle(page, spec)
    elif isinstance(spec, RunSpec):
        from xlnn.sheets.run.engine_values import engine_values

        draw_run(page, spec, engine_values(spec, context))


def values(context: RenderContext) -> dict[str, Block]:
    """Return the engine's values by their names."""
    from xlnn.sheets.run.engine_values import engine_values
    from xlnn.sheets.run.spec import RunSpec

    if not isinstance(spec := layout(context), RunSpec):
        return {}
    return {spec.step.value_name(k): block for k, block in engine_values(spec, context).items()}
