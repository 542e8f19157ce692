"""One dataset's methods, to paste into a paper."""

from collections.abc import Iterator, Sequence

import polars as pl

from recaudit.datasets.settings import Core, Filters, Splitting
from recaudit.findings.report import Report
from recaudit.findings.results import distinct
from recaudit.findings.wording import count, listing, setting_percent
from recaudit.groups.groupings import IS_EVERYONE
from recaudit.render import views
from recaudit.statistics.settings import MOST_PERMUTED


def paragraph(report: Report) -> str:
    sentences = list(_lists(report) if report.has_lists else _outcomes(report))
    if report.has_groups:
        sentences += _gaps(report)
    if release := report.setup.release:
        sentences.append(
            f"We compared {listing(list(release.candidates))} with {release.baseline}, and allowed "
            f"a loss of {setting_percent(release.tolerance)} of the baseline."
        )
    for model, health in (
        report["overall"].filter("flagged").select("model", "health").unique().sort("model").rows()
    ):
        sentences.append(f"{model} did not train well in at least one seed ({health}).")
    return " ".join(sentences)


def _gaps(report: Report) -> Iterator[str]:
    audit = report.setup.audit
    source = "the normal limit of the studentised permutation distribution"
    if report.scope.users <= MOST_PERMUTED:
        source = "studentised permutations and their normal limit"
    tests = ["groups", "metrics"]
    if len(report.setup.subjects) > 1:
        tests.append("differences between models")
    if audit.segments:
        tests.append("segments")
    yield (
        f"Users were grouped by {listing(report.groupings)}. A group's gap is its mean minus that "
        "of all other users with a known value, with a 95% interval from a skew-corrected "
        "approximation to the Bayesian bootstrap."
    )
    yield (
        f"Gaps were tested against {source}, with Westfall-Young step-down. Each group was tested "
        f"once{views.subject(report)}, at a family-wise level of {audit.alpha:g} over all "
        f"{listing(tests)}."
    )
    yield (
        f"A gap whose interval lay within {setting_percent(audit.margin)} of the other users' mean "
        f"was called equivalent, and groups of fewer than {audit.min_users} users were not judged."
    )
    if report.has_lists:
        yield (
            "A verdict on accuracy also had to hold for item NDCG, which does not depend on a "
            "user's number of test items. Causes were estimated by analysis of covariance."
        )


def _system(report: Report, name: str) -> str:
    """With the model that it is a variant of."""
    role, records = report.setup.roles.get(name), report.scope.records.get(name)
    if role and role.trained and records and records[0].model != name:
        return f"{name} (a variant of {records[0].model})"
    return name


def _amount(report: Report, amount: int | None, noun: str) -> str:
    if amount is None:
        return f"a few {noun}s"
    return count(amount, noun) if report.scope.exact_counts else f"about {count(amount, noun)}"


def _users(report: Report, rows: pl.DataFrame) -> str:
    return _amount(report, rows["users"][0], "user")


def _outcomes(report: Report) -> Iterator[str]:
    arm = "".join(f" in the arm {name}" for name in report.setup.subjects)
    yield (
        f"We audited {listing(list(report.metrics))}, as measured for "
        f"{_users(report, report['profiles'])} of {report.dataset}{arm}, with recaudit."
    )


def _lists(report: Report) -> Iterator[str]:
    context, overall = report.setup, report["overall"]
    kept, seeds = report.notes("kept").filter(IS_EVERYONE), overall["seeds"][0]
    steps = listing(["merging repeated user-item pairs", *_filters(context.filters)])
    systems = [_system(report, name) for name in report.models]
    yield f"We audited {listing(systems)} on {report.dataset} with recaudit."
    yield (
        f"After {steps}, the data held {_amount(report, kept['rows'][0], 'interaction')} by "
        f"{_users(report, kept)}, of which {_users(report, report['profiles'])} had test items and "
        "were evaluated."
    )
    yield _split(context.split, report.scope.parts)
    yield from _training(report)
    labels = [facts["label"] for facts in report.metrics.values()]
    over_seeds = f", and each user's scores were averaged over {seeds} seeds" if seeds > 1 else ""
    yield (
        f"We computed {listing(labels)} at k = {listing([str(k) for k in distinct(overall['k'])])} "
        f"for each user{over_seeds}; {report.score()} was the primary metric."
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


def _split(split: Splitting | None, actual: Sequence[int]) -> str:
    if split is None:
        return "The split into training, validation and test data came with the dataset."
    if split.method == "cutoff":
        valid = (
            f", and those from {split.valid_from} until then for validation"
            if split.valid_from is not None
            else ""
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
    text = (
        f"Each user's interactions were split {shares} {order} into training, validation and test"
    )
    if all(abs(came - 100 * asked) < 1.5 for came, asked in zip(actual, parts, strict=False)):
        return f"{text}."
    return (
        f"{text}. As each user's shares are rounded to whole rows, the evaluated users' rows came "
        f"to {'/'.join(map(str, actual))}."
    )


def _training(report: Report) -> Iterator[str]:
    context, roles = report.setup, report.setup.roles
    trained = [name for name, role in roles.items() if role.trained]
    tuned = [name for name in trained if roles[name].tuned]
    if tuned:
        trials = report["trials"].group_by("model", "seed", "fold").len()["len"].max()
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
        evaluation = report.scope.records[trained[0]][0].evaluation
        if (report["health"]["stopped"] != "closed form").any():
            yield "Iterative models kept the epoch with the best validation NDCG@10."
        if evaluation.get("refit"):
            yield "The final models were refitted on the training and validation rows together."
        if evaluation["negatives"]:
            yield (
                f"Each test item was ranked among {evaluation['negatives']} uniformly sampled "
                "negatives."
            )
        else:
            unseen = "" if context.repeats else " outside the user's training and validation data"
            yield f"Models ranked all items{unseen}."
    if supplied := [name for name, role in roles.items() if not role.trained and not role.remedy]:
        yield f"The lists of {listing(supplied)} were supplied, not trained here."
    for name, role in roles.items():
        if role.remedy:
            yield f"{name} applied the method {role.remedy.method} to {role.remedy.parent}."
