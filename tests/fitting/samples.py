"""Made-up tables whose truth is known."""

import numpy as np
import pandas as pd

from tests.books import value_rows

NOISE = 0.3


def sales(rows=400, seed=0):
    """`revenue` is a V in `price`, plus 2 in the north, plus noise. `weather` tells nothing."""
    chance = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "price": chance.uniform(0, 10, rows).round(2),
            "region": chance.choice(["north", "south", "=west"], rows),
            "weather": chance.normal(size=rows).round(2),
            "currency": "EUR",
        }
    )
    truth = 2 * (frame.price - 5).abs() + 2 * (frame.region == "north")
    return frame.assign(revenue=truth + chance.normal(0, NOISE, rows))


def named(book, name):
    """The values under a name, as another library reads them."""
    return np.array(value_rows(book, name, data_only=True), dtype=object)
