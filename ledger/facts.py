"""What each blocker adds to the scorecard. The page's export holds the same columns, so the two cannot differ."""

from ledger.tables import REPLY_STANDS


def _verdict(path: str) -> str:
    return f"json_extract(verdict, '$.{path}')"


def _effect(model: str, answers_alone: str, stops: str) -> str:
    """`answered` or `asked`, if that came about only through this model."""
    return f"""CASE WHEN {_verdict(model)} IS NULL THEN NULL
        WHEN status = 'auto' AND NOT ({answers_alone}) THEN 'answered'
        WHEN {_verdict("asked_because")} IN ({stops}) AND ({answers_alone}) THEN 'asked' END"""


# A verdict of an earlier release does not say how it would have gone alone, so its odds and covers tell.
_ALONE = f"""coalesce({_verdict("answered_without_model")},
    {_verdict("prior")} >= {_verdict("bar")} AND NOT instr(verdict, '"cover":"kin"'))"""

# By the name of the column.
FACTS = {
    "status": "status",
    "asked_at": "strftime('%Y-%m-%dT%H:%M:%fZ', created_at, 'unixepoch')",
    "week": "date(created_at, 'unixepoch', 'localtime', 'weekday 0', '-6 days')",
    # A precedent's own category follows the risk rules as they change.
    "category_then": _verdict("risk.category"),
    "asked_because": _verdict("asked_because"),
    "forecast": _verdict("forecast.answer"),
    "forecast_choices": _verdict("forecast.choices"),
    "basis": _verdict("forecast.basis"),
    "bar": _verdict("bar"),
    "confidence": _verdict("confidence"),
    "odds_approve": _verdict("odds.approve"),
    "odds_skip": _verdict("odds.skip"),
    "odds_takeover": _verdict("odds.takeover"),
    "reply": "precedents.answer",
    "reply_choices": "precedents.choices",
    "model": _verdict("model.name"),
    "model_answer": _verdict("model.decision"),
    "model_effect": _effect("model.name", _ALONE, "'model_disagrees', 'model_error'"),
    "model_wait": _verdict("model_wait"),
    "embedding": _verdict("embedding.name"),
    "embedding_effect": _effect(
        "embedding.name", f"{_verdict('embedding.answer_without')} IS NOT NULL", "'below_bar', 'uncovered', 'takeover'"
    ),
    "unaided_answer": f"coalesce({_verdict('embedding.answer_without')}, {_verdict('prior_suggestion')})",
}
# The blockers that count. Of identical requests that were answered together, only the first has a `replied_at`.
# Decisis makes no forecast on a plan or a finished turn.
_COUNTS = f"(escalations.reply IS NULL OR replied_at IS NOT NULL) AND {_verdict('asked_because')} IS NOT 'direction'"
COUNTED = f"escalations LEFT JOIN precedents ON {REPLY_STANDS} WHERE {_COUNTS}"


def selected(*names: str) -> str:
    return ", ".join(f"{FACTS[name]} AS {name}" for name in names)


def compacted(*names: str) -> str:
    """As `selected`, for `compacted_totals`. A fact that is not kept there is null."""
    return ", ".join(f"json_extract(facts, '$.{name}') AS {name}" for name in names)


def with_facts(rows: str, columns: tuple[str, ...]) -> str:
    """Adds the facts to a query of the map's rows, on the one row that stands for each blocker."""
    return f"""WITH listed({", ".join(f'"{name}"' for name in columns)}) AS ({rows})
        SELECT listed.*, {selected(*FACTS)} FROM listed
        LEFT JOIN escalations ON escalations.id = listed.escalation AND {_COUNTS}
            AND (status != 'auto' OR listed.id = escalations.id)
        LEFT JOIN precedents ON {REPLY_STANDS} ORDER BY listed.at DESC"""
