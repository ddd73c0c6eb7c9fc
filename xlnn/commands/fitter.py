"""`fit` and the scikit-learn estimators share this way from a table's rows to a model."""

from dataclasses import replace
from itertools import count
from time import process_time
from typing import NamedTuple

import numpy as np

from xlnn.commands.arguments import require_count
from xlnn.commands.progress import Progress, Watcher
from xlnn.commands.splitting import SplitOptions, split_table
from xlnn.data.examples import Examples
from xlnn.data.preprocessing import Preparation
from xlnn.data.target_encoding import cross_fitted
from xlnn.errors import BadInput, Refusal
from xlnn.executors import executor
from xlnn.fitting.networks import for_workbook
from xlnn.fitting.pipeline import Fit, Tick, fit_network, most_ticks
from xlnn.fitting.search import Search
from xlnn.fitting.splitters import MIN_ROWS, Splitter
from xlnn.fitting.task import TASKS, suited_task
from xlnn.fitting.threads import using_threads
from xlnn.model import Model
from xlnn.nn.dataset import TEST, Dataset
from xlnn.nn.scaling import class_targets, fit_scaling
from xlnn.nn.types import Layer, Settings
from xlnn.project.names import SETTINGS
from xlnn.project.recipe import Recipe, check_sizes
from xlnn.sheets.table_start import table_recipe

CLUSTER_JOBS = 8  # at once


class TableFit(NamedTuple):
    """This holds a table's model, and what a workbook needs to say how it was found."""

    model: Model
    recipe: Recipe  # with the prepared rows and their split
    splitter: Splitter
    found: Fit
    seconds: float


class Fitter(NamedTuple):
    """A fitter has the options of `fit` that say how hard to look for a network, and where."""

    search: bool
    budget: float
    jobs: int | None  # None is a thread for each core
    scheduler: str | None = None
    watcher: Watcher | None = None

    def check(self, seed: int) -> None:
        """Refuse an option, or a seed, that is out of range."""
        if self.jobs is not None:
            require_count("The number of jobs", self.jobs)
        if not self.budget > 0:
            raise BadInput(f"The budget is {self.budget!r}.", "Give a number of seconds above 0.")
        if not (isinstance(seed, int | np.integer) and 0 <= seed < SETTINGS["Seed"].below):
            fix = "Give a whole number from 0, of up to 15 digits."
            raise BadInput(f"The seed is {seed!r}.", fix)

    def fit_table(
        self, examples: Examples, seed: int, split_options: SplitOptions, language: str = "en"
    ) -> TableFit:
        """Split and prepare a table's rows, and fit the smallest network that does them justice."""
        splitter, split, preparation = split_table(
            examples, TASKS[examples.task], seed, split_options
        )
        recipe = table_recipe(examples, preparation, language)
        check_sizes(recipe.sizes)
        data = replace(recipe.data, split=split)
        task = suited_task(splitter.task, data)
        found, seconds = self.train(data, replace(splitter, task=task), preparation, None)

        inputs, targets = data.inputs[data.rows()], data.known_targets[data.rows()]
        settings = Settings(loss_function=task.loss_function)
        are_classes = class_targets(found.chosen.layers, settings, targets)
        scaling = fit_scaling("standard", inputs, targets, are_classes)
        last = task.last_activations(data.known_targets)
        net, scaling = for_workbook(found.chosen, found.train, scaling, last)
        model = Model(preparation, scaling, net.layers, tuple(net.weights), found.interval)
        return TableFit(model, replace(recipe, data=data), splitter, found, seconds)

    def train(
        self,
        data: Dataset,
        splitter: Splitter,
        preparation: Preparation,
        layers: tuple[Layer, ...] | None,
    ) -> tuple[Fit, float]:
        """Fit prepared rows, with these layers if any, and also return the CPU seconds it took."""
        began, processes = process_time(), self.jobs or 1
        at_once = CLUSTER_JOBS if self.scheduler else processes
        workers = executor(processes, self.scheduler) if self.search else executor()
        with workers as pool, using_threads(self.jobs):
            plan = Search(pool, self.budget, at_once) if self.search else None
            tick = _ticker(self.watcher, most_ticks(plan))
            learnt = _to_learn(data, preparation, splitter.seed)
            found = fit_network(learnt, splitter, plan, tick, layers, preparation)
        return found, process_time() - began


def _to_learn(data: Dataset, preparation: Preparation, seed: int) -> Dataset:
    """Set aside the rows that weigh nothing, and cross-fit any target encoding."""
    if data.row_weights is not None:
        data = replace(data, split=np.where(data.row_weights > 0, data.split, TEST))
        if (count := len(data.rows())) < MIN_ROWS // 2:
            problem = f"It takes {MIN_ROWS // 2} training rows that weigh more than 0, not {count}."
            raise BadInput(problem, "Give more rows a weight.")
    return cross_fitted(data, preparation, seed)


def _ticker(watcher: Watcher | None, total: int) -> Tick:
    done = count(1)

    def tick(loss: float) -> None:
        if watcher and watcher(Progress(next(done), total, loss)):
            raise Refusal("Fitting was stopped, and nothing was written.", "Start it again.")

    return tick
