"""This package turns named cells into the engine's objects, and its results back into cells."""
