"""Whether a recipe makes sense for a dataset, and what it leaves to be chosen."""

from core.errors import InvalidInputError, listed, quoted
from core.fit.binning import Binned
from core.fit.dataset import Dataset
from core.fit.pairs.grid import PairKey
from core.fit.pairs.scouting import PairRequest
from core.model.features import is_ascending
from core.model.losses import Loss, loss_named
from core.model.predictor import LossName
from core.model.recipe import Algorithm, Recipe

_MOST_PAIRS, _MOST_PAIRS_OF_CLASSES, _MOST_VOTED_PAIRS = 40, 120, 20
_MOST_CODES, _MOST_CUTS = 100, 10_000


def algorithm_for(recipe: Recipe, data: Dataset) -> Algorithm:
    return recipe.algorithm or ("adaboost" if data.classes else "logitboost")


def check(recipe: Recipe, data: Dataset) -> None:
    algorithm, classes = algorithm_for(recipe, data), len(data.classes or ())
    faults = {
        "max_bins=1 leaves nothing to split; use 0, or 2 or more.": recipe.max_bins == 1,
        "AdaBoost only classifies; omit algorithm for task=regression.": (
            not classes and algorithm == "adaboost"
        ),
        "class_weight has no meaning for task=regression.": not classes and recipe.class_weight,
        "trace shows the rounds of AdaBoost, so it needs adaboost.": (
            recipe.trace and algorithm != "adaboost"
        ),
        "loss and exposure are for amounts; set task=regression, or omit them.": (
            classes and (recipe.loss or data.exposure is not None)
        ),
        "exposure multiplies the prediction, so it needs loss=poisson, gamma or tweedie.": (
            data.exposure is not None and recipe.loss == "squared"
        ),
        "threshold applies only to a model of two classes.": (
            recipe.threshold is not None and classes != 2
        ),
    }
    for fault, holds in faults.items():
        if holds:
            raise InvalidInputError(fault)
    _check_features(recipe, data)


def _check_features(recipe: Recipe, data: Dataset) -> None:
    types = {column.name: column.type for column in data.columns}
    both = set(recipe.increasing) & set(recipe.decreasing)
    monotone = [*recipe.increasing, *recipe.decreasing]
    if monotone and len(data.classes or ()) > 2:
        raise InvalidInputError(
            f"{quoted(monotone[0])} cannot be increasing or decreasing: "
            "with more than two classes there is no one score to keep monotone."
        )
    for asked, names in (
        ("be increasing or decreasing", monotone),
        ("have special values", recipe.special),
        ("have cuts", recipe.cuts),
    ):
        for name in names:
            if name not in types:
                cause = "it is not a feature of the model"
            elif types[name] == "category":
                cause = "it is categorical, so its values have no order, and each has a bin already"
            elif name in both:
                cause = "it is listed as both increasing and decreasing"
            else:
                continue
            raise InvalidInputError(f"{quoted(name)} cannot {asked}: {cause}.")
    for name, cuts in recipe.cuts.items():
        if len(cuts) > _MOST_CUTS:
            raise InvalidInputError(f"{quoted(name)} has over {_MOST_CUTS:,} cuts; give fewer.")
        if not is_ascending(cuts):
            raise InvalidInputError(
                f"The cuts of {quoted(name)} must be in ascending order, each once."
            )
    for name, codes in recipe.special.items():
        if len(codes) > _MOST_CODES:
            raise InvalidInputError(
                f"{quoted(name)} has over {_MOST_CODES} special values; make it categorical."
            )


def losses_for(recipe: Recipe, data: Dataset) -> list[Loss]:
    """The loss to use, or two for held-out rows to choose between."""
    non_negative = bool(data.target.min() >= 0)
    names: list[LossName] = ["squared"]
    if data.classes:
        names = ["log_loss"]
    elif recipe.loss or data.exposure is not None:
        names = [recipe.loss or "poisson"]
    elif non_negative and data.target.any() and not recipe.n_estimators:
        names.append("poisson")
    return [loss_named(name, len(data.classes or ()), non_negative) for name in names]


def pairs_for(recipe: Recipe, algorithm: Algorithm, binned: Binned, n_outputs: int) -> PairRequest:
    if isinstance(recipe.pairs, list):
        keys = {frozenset(names): _named_pair(binned, names) for names in recipe.pairs}
        return PairRequest(len(keys), list(keys.values()))
    if recipe.pairs is not None:
        return PairRequest(recipe.pairs)
    if recipe.n_estimators or recipe.trace or recipe.few_steps or recipe.cuts:
        return PairRequest(0)
    if algorithm == "adaboost":
        return PairRequest(_MOST_VOTED_PAIRS)
    return PairRequest(_MOST_PAIRS if n_outputs == 1 else _MOST_PAIRS_OF_CLASSES)


def _named_pair(binned: Binned, names: list[str]) -> PairKey:
    columns = {column.name: column for column in binned.columns}
    for name in names:
        if name not in columns:
            cause = f"it is not among the model's features, {listed(list(columns))}"
        elif columns[name].direction:
            cause = "it is increasing or decreasing, and a pair would undo that"
        elif names[0] == names[1]:
            cause = "the pair has it twice"
        else:
            continue
        raise InvalidInputError(f"{quoted(name)} cannot be in a pair: {cause}.")
    return columns[names[0]].key, columns[names[1]].key
