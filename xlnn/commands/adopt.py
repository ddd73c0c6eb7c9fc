"""`xlnn adopt` gives our names to the network that `audit` finds, so that it can be trained."""

from dataclasses import dataclass

from xlnn.auditing.discovery.report import find_networks
from xlnn.auditing.naming import name_network
from xlnn.book.opening import BookSource, FilePath, open_book
from xlnn.book.protocol import has_name
from xlnn.errors import BadInput
from xlnn.project.names import ADOPTED, FORMAT


@dataclass(frozen=True)
class Adopted:
    """This says what was named."""

    book: str
    layers: list[int]  # the inputs, then each layer's neurons
    ranges: dict[str, str]  # what each new name refers to
    notes: tuple[str, ...]

    def summary(self) -> str:
        """Return what the command prints."""
        shape = "-".join(map(str, self.layers))
        names = (f"  {name} = {place}" for name, place in self.ranges.items())
        first = f"{self.book}: named a {shape} network, which `xlnn step` can now train."
        if "Targets" not in self.ranges:
            first = f"{self.book}: named a {shape} network. To train it, add and name its Targets."
        return "\n".join([first, *names, *self.notes])


def adopt(book: BookSource, *, out: FilePath | None = None, force: bool = False) -> Adopted:
    """Name the starting weights, the cases and the settings of the network in a book's cells."""
    with open_book(book, out, force) as opened:
        if has_name(opened, FORMAT):
            problem = f"{opened.label} has been trained under the names that it has."
            raise BadInput(problem, "Adopt a copy from before xlnn first wrote to it.")
        networks = find_networks(opened)
        network = max(networks, key=len)
        edit, notes = name_network(opened, network)
        if len(networks) > 1:
            notes.append(f"Of the {len(networks)} networks here, this has the most updates.")
        opened.write(edit)
    ranges = {name: area.reference for name, area in edit.names.items() if area and name != ADOPTED}
    return Adopted(str(out or opened.label), network[0].sizes, ranges, tuple(notes))
