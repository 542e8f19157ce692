"""What the report is told of each dataset's part of the plan."""

from recaudit.plan.compiler import Plan
from recaudit.render.context import Context


def contexts(plan: Plan) -> dict[str, Context]:
    study, found = plan.study, {}
    for name in study.datasets:
        found[name] = Context(audit=plan.audit(name))
        if name in study.ranked:
            found[name] = Context(
                audit=plan.audit(name),
                roles=plan.roles,
                chose_k=bool(study.k),
                listed=study.models,
                filters=study.filters(name),
                split=None if study.interactions(name).part else study.split(name),
                repeats=study.source(name).repeats,
            )
    return found
