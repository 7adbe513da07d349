"""Whether a recipe makes sense for a dataset."""

from core.errors import InvalidInputError, quoted
from core.fit.dataset import Dataset
from core.model.recipe import Algorithm, Recipe


def algorithm_for(recipe: Recipe, data: Dataset) -> Algorithm:
    """The algorithm to run, once the options are known to make sense for `data`."""
    algorithm = recipe.algorithm or ("adaboost" if data.classes else "logitboost")
    if recipe.max_bins == 1:
        raise InvalidInputError("max_bins=1 leaves nothing to split; use 0, or 2 or more.")
    if not data.classes and algorithm == "adaboost":
        raise InvalidInputError("AdaBoost only classifies; omit algorithm for task=regression.")
    if not data.classes and recipe.class_weight:
        raise InvalidInputError("class_weight has no meaning for task=regression.")
    if recipe.trace and algorithm != "adaboost":
        raise InvalidInputError("trace shows the rounds of AdaBoost, so it needs adaboost.")
    return algorithm


def directions(recipe: Recipe, data: Dataset) -> list[int]:
    """For each feature: 1 if increasing, -1 if decreasing, 0 if free."""
    types = {column.name: column.type for column in data.columns}
    up, down = set(recipe.increasing), set(recipe.decreasing)
    for name in (*recipe.increasing, *recipe.decreasing):
        if data.classes and len(data.classes) > 2:
            cause = "with more than two classes there is no one score to keep monotone"
        elif name not in types:
            cause = "it is not a feature of the model"
        elif types[name] == "category":
            cause = "it is categorical, so its values have no order"
        elif name in up and name in down:
            cause = "it is listed as both"
        else:
            continue
        raise InvalidInputError(f"{quoted(name)} cannot be increasing or decreasing: {cause}.")
    return [(name in up) - (name in down) for name in types]
