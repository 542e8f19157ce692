"""One dataset's methods, to paste into a paper."""

from collections.abc import Iterator

from recaudit.core.group_names import ALL
from recaudit.datasets.settings import Core, Filters, Splitting
from recaudit.render.results import Results, distinct
from recaudit.render.wording import count, listing


def paragraph(results: Results) -> str:
    audit = results.context.audit
    source = "the normal limit of the studentised permutation distribution"
    if results.users <= audit.permutation_limit:
        source = "studentised permutations and their normal limit"
    sentences = [
        *(_lists(results) if results.has_lists else _outcomes(results)),
        f"Users were grouped by {listing(results.groupings)}. A group's gap is its mean minus that "
        "of all other users with a known value, with a 95% interval from a skew-corrected "
        "approximation to the Bayesian bootstrap.",
        f"Gaps were tested against {source}, with Westfall-Young step-down. Each group was tested "
        "once, on each user's mean over the personalised models, at a family-wise level of "
        f"{audit.alpha:g} over all groups, metrics, differences between models and segments.",
        f"A gap whose interval lay within {audit.margin * 100:g}% of the other users' mean was "
        f"called equivalent, and groups of fewer than {audit.min_users} users were not judged.",
    ]
    if results.has_lists:
        sentences.append(
            "A verdict on accuracy also had to hold for item NDCG, which does not depend on a "
            "user's number of test items. Causes were estimated by analysis of covariance."
        )
    for model, health in (
        results["overall"].filter("flagged").select("model", "health").unique().sort("model").rows()
    ):
        sentences.append(f"{model} did not train well in at least one seed ({health}).")
    return " ".join(sentences)


def _outcomes(results: Results) -> Iterator[str]:
    yield (
        f"We audited {listing(list(results.metrics))}, as measured for "
        f"{count(results.users, 'user')} of {results.dataset}, with recaudit."
    )


def _lists(results: Results) -> Iterator[str]:
    context, overall = results.context, results["overall"]
    kept, seeds = results.notes("kept").filter(grouping=ALL), overall["seeds"][0]
    steps = listing(["merging repeated user-item pairs", *_filters(context.filters)])
    yield f"We audited {listing(results.models)} on {results.dataset} with recaudit."
    yield (
        f"After {steps}, the data held {count(int(kept['rows'].sum()), 'interaction')} by "
        f"{count(int(kept['users'].sum()), 'user')}, of whom {results.users:,} had test items and "
        "were evaluated."
    )
    yield _split(context.split)
    yield from _training(results)
    labels = [facts["label"] for facts in results.metrics.values()]
    over_seeds = f", and each user's scores were averaged over {seeds} seeds" * (seeds > 1)
    yield (
        f"We computed {listing(labels)} at k = {listing([str(k) for k in distinct(overall['k'])])} "
        f"for each user{over_seeds}; {results.score()} was the primary metric."
    )


def _filters(filters: Filters) -> Iterator[str]:
    if filters.min_rating is not None:
        yield f"keeping ratings of {filters.min_rating:g} or more"
    if sample := filters.sample:
        unit = "whole users" if sample.by == "user" else "single rows"
        yield f"sampling {unit} up to {sample.rows:,} rows (seed {sample.seed})"
    core = filters.k_core
    if isinstance(core, Core):
        yield f"keeping users with at least {core.user} items and items with {core.item} users"
    elif core > 1:
        yield f"taking the {core}-core"


def _split(split: Splitting | None) -> str:
    if split is None:
        return "The split into training, validation and test data came with the dataset."
    if split.method == "cutoff":
        valid = f", and those from {split.valid_from} until then for validation" * (
            split.valid_from is not None
        )
        return f"Interactions from {split.test_from} on were held out for testing{valid}."
    if split.method == "k-fold":
        return (
            f"Each user's interactions were dealt into {split.folds} folds, each tested once, "
            "and the user's scores averaged over the folds."
        )
    if split.method == "leave-one-out":
        return "For each user, one interaction was held out for testing and one for validation."
    parts = (1 - split.valid - split.test, split.valid, split.test)
    shares = "/".join(f"{100 * share:g}" for share in parts)
    order = "at random" if split.method == "random" else "in time order"
    return (
        f"Each user's interactions were split {shares} {order} into training, validation and test."
    )


def _training(results: Results) -> Iterator[str]:
    context, roles = results.context, results.context.roles
    trained = [name for name, role in roles.items() if role.trained]
    tuned = [name for name in trained if roles[name].tuned]
    if tuned:
        trials = results["trials"].group_by("model", "seed", "fold").len()["len"].max()
        yield (
            f"The settings of {listing(tuned)} were tuned on each split's validation rows, in "
            f"up to {trials!s} trials of Optuna's TPE."
        )
    if untuned := [name for name in trained if name not in tuned]:
        yield (
            f"The settings of {listing(untuned) if tuned else 'the models'} were not tuned for "
            "this dataset."
        )
    if trained:
        evaluation = context.records[trained[0]][0].evaluation
        if (results["health"]["stopped"] != "closed form").any():
            yield "Iterative models kept the epoch with the best validation NDCG@10."
        if evaluation.get("refit"):
            yield "The final models were refitted on the training and validation rows together."
        if evaluation["negatives"]:
            yield (
                f"Each test item was ranked among {evaluation['negatives']} uniformly sampled "
                "negatives."
            )
        else:
            yield (
                "Models ranked all items"
                + " outside the user's training and validation data" * (not context.repeats)
                + "."
            )
    if supplied := [name for name, role in roles.items() if not role.trained and not role.remedy]:
        yield f"The lists of {listing(supplied)} were supplied, not trained here."
    for name, role in roles.items():
        if role.remedy:
            yield f"{name} applied the method {role.remedy.method} to {role.remedy.parent}."
