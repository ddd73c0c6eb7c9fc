"""The sweep gives each node a kind, and gathers sums of products into neurons."""

from dataclasses import dataclass, field
from enum import Enum, auto


class Kind(Enum):
    """Each node is of one kind."""

    GIVEN = auto()  # no net feeds it
    WEIGHT = auto()  # an earlier weight plus a change
    SUM = auto()  # of products
    FUNCTION = auto()  # of nets alone
    DERIVED = auto()


@dataclass(eq=False)
class Neuron:
    """A neuron is a sum of products, with the nodes that hold it and functions of it."""

    number: int
    products: list[tuple[int, ...]]
    singles: list[tuple[float, int]]  # each with its sign
    is_plain: bool  # it subtracts nothing
    nets: list[int] = field(default_factory=list)  # cells
    outputs: dict[int, str] = field(default_factory=dict)  # with their activations
