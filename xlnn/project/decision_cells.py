"""The threshold and the positive class are kept in named cells, which formulas read too."""

from xlnn.book.block import Block
from xlnn.book.protocol import Edit
from xlnn.data.decision import Decision
from xlnn.data.labels import key_of
from xlnn.data.preprocessing import Target
from xlnn.data.table import header_text
from xlnn.errors import BadInput
from xlnn.project.cells import Cells
from xlnn.project.names import POSITIVE, STARTING_DECISION, THRESHOLD, Setting
from xlnn.project.settings import read_setting

SETTING = Setting(0.5, float, below=1)


def read_decision(cells: Cells, targets: tuple[Target, ...]) -> Decision | None:
    """Return a workbook's decision, if it has one and predicts one of two classes."""
    if not has_two_classes(targets):
        return None
    target, start = targets[0], cells.intact(STARTING_DECISION)
    is_named = THRESHOLD in cells.names and not cells.names.is_broken(THRESHOLD)
    if is_named:
        typed = read_setting(cells, THRESHOLD, SETTING)
        threshold = SETTING.default if typed is None else typed
    elif start:
        threshold = float(start.read(cells.book).numbers[0, 1])
    else:
        return None
    assert isinstance(threshold, float)
    for region in filter(None, (cells.intact(POSITIVE), start)):
        if label := header_text(region.read(cells.book)[0, 0]):
            return Decision(class_index(target, label, str(region.cell())), threshold)
    return Decision(1, threshold)


def start_decision(edit: Edit, target: Target, decision: Decision) -> None:
    """Keep out of sight the decision that a Decide sheet starts with, when one is first drawn."""
    start = Block.of([[target.classes[decision.positive], decision.threshold]])
    edit.draw_hidden("xlnn decision", {STARTING_DECISION: start})


def has_two_classes(targets: tuple[Target, ...]) -> bool:
    """Tell whether there is just one target, and it has two classes."""
    return len(targets) == 1 and len(targets[0].classes) == 2


def class_index(target: Target, label: str, place: str | None = None) -> int:
    """Return the index of the class that a user has typed, or refuse it."""
    keys = [key_of(each) for each in target.classes]
    if key_of(label) not in keys:
        problem = f'The positive class is "{label}", which is no class of "{target.name}".'
        raise BadInput(problem, 'Choose "{}" or "{}".'.format(*target.classes), place)
    return keys.index(key_of(label))
