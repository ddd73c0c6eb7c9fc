"""The Pictures sheet is put together here, from the pictures that its spec has chosen."""

from xlnn.book.area import Area
from xlnn.sheets.page import Page
from xlnn.sheets.pictures import images
from xlnn.sheets.pictures.control import draw_control
from xlnn.sheets.pictures.curve import draw_curve
from xlnn.sheets.pictures.diagram import draw_diagram
from xlnn.sheets.pictures.losses import draw_losses
from xlnn.sheets.pictures.maps import draw_map, small_side
from xlnn.sheets.pictures.screen import SMALL, WORKINGS_ROW, Screen
from xlnn.sheets.pictures.spec import MAX_WEIGHTS, PictureSpec
from xlnn.sheets.pictures.surface import draw_surface
from xlnn.sheets.pictures.workings import add_network, add_points

UNITS = 7, 18  # the least and the most pixels of the screen in one of a small picture


def draw_pictures(page: Page, spec: PictureSpec) -> None:
    """Draw the control, the pictures and their workings."""
    screen, squares, frames = _divide(page, spec)
    words, start = page.words, page.area(WORKINGS_ROW, screen.right + 2)
    page.header(words("title"), words("note", cell=start.a1))
    draw_control(screen)
    if spec.weight_count <= MAX_WEIGHTS:
        add_network(screen)
    if spec.points and (spec.kind != "curve" or spec.surface):
        add_points(screen)
    is_shown = spec.kind in ("map", "curve") or (spec.surface and spec.has_diagram)
    thumbnails = [] if is_shown else images.weight_pictures(spec)
    if spec.kind == "map":
        draw_map(screen, squares["map"])
    elif spec.kind == "curve":
        draw_curve(screen, frames["curve"])
    elif spec.kind == "pad":
        images.draw_pad(screen, squares["pad"], frames["pad"])
    elif spec.kind == "code":
        thumbnails.append(images.draw_code(screen, frames["code"]))
    if spec.surface:
        draw_surface(screen, squares["surface"])
    if spec.has_diagram:
        draw_diagram(screen, frames["diagram"])
    draw_losses(screen, frames["losses"])
    if thumbnails:
        screen.thumbnails(words("images" if spec.image else "layers"), thumbnails)
    screen.close()


def _divide(page: Page, spec: PictureSpec) -> tuple[Screen, dict[str, Area], dict[str, Area]]:
    """Return the screen, with the cells of its large pictures and of its charts."""
    shapes: dict[str, tuple[int, int]] = {}
    if spec.kind == "map":
        shapes["map"] = spec.resolution, spec.resolution
    elif spec.kind == "pad" and spec.image:
        shapes["pad"] = spec.image
    if spec.surface:
        shapes["surface"] = spec.surface, spec.surface
    tallest = max(picture.shape[0] for picture in images.weight_pictures(spec))
    small = small_side(spec.resolution) if spec.kind == "map" else tallest
    unit = min(max(UNITS[0], SMALL // small), UNITS[1]) if spec.sizes[1:] != [1] else UNITS[0]
    screen = Screen(page, spec, max((rows for rows, _ in shapes.values()), default=1), unit)
    squares = {key: screen.square(columns) for key, (_, columns) in shapes.items()}
    shares: dict[str, int] = {spec.kind: 6} if spec.kind in ("curve", "pad", "code") else {}
    shares |= {"diagram": spec.last + 3} if spec.has_diagram else {}
    shares["losses"] = 6 if spec.surface else 5
    return screen, squares, dict(zip(shares, screen.frames([*shares.values()]), strict=True))
