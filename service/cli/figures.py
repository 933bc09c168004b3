"""The scorecard and the replay report, laid out for reading."""

from ledger.bar_preview import BarPreview
from ledger.scorecard import Figures, ModelEffect, Scorecard
from resolver.percent import exact_percent, percent
from resolver.types.verdict import AskedBecause
from service.base.terminal import facts, say, shorten, table
from service.cli.trace import EXEMPTION_OFFER
from service.tasks.replay.report import Point, ReplayReport

_WEEKS_SHOWN = 12
_CURVE_WIDTH = 10
ASKED_BECAUSE: dict[AskedBecause, str] = {
    "direction": "It was a plan or a finished turn",
    "hard_rule": "It was under a hard rule",
    "limit": "You had told the agent not to",
    "planning": "The agent was only meant to plan",
    "unreadable": "It could not be read safely",
    "uncovered": "You had answered too little like it",
    "takeover": "You usually take it over",
    "below_bar": "The confidence was under the bar",
    "model_disagrees": "The model disagreed",
    "model_error": "The model gave no usable opinion",
    "recent_refusal": "You had lately refused something",
    "must_ask": "The agent's own settings said to ask",
    "brake": "A run of automatic answers needed a look",
    "spot_check": "It was a spot check",
    "shadow": "Decisis was in shadow mode",
    "paused": "Decisis was paused",
    "fault": "The config, profile or ledger had a fault",
    "rereading": "Your answers were being learned again",
}
_VERDICTS = {"kept": "kept", "broken": "broken", "unproved": "not proved yet", None: "not measured"}


def _share(part: int, whole: int) -> str:
    return f"{part} ({percent(part / whole, 1)})" if whole else "0"


def _error(figures: Figures) -> str:
    if figures.error is None or figures.error_interval is None:
        return "not measured"
    low, high = figures.error_interval
    return (
        f"{figures.wrong} of {figures.checked}, {percent(figures.error, 1)} ({percent(low, 1)} to {percent(high, 1)})"
    )


def _promise(card: Scorecard) -> str:
    overall = card.overall
    if overall.promise is None:
        return ""
    if broken := [exact_percent(float(bar)) for bar, one in card.by_bar.items() if one.verdict == "broken"]:
        return f" The promise is broken at the bar of {' and of '.join(broken)}."
    allowed = f"The promise of at most {percent(overall.promise, 1)}"
    return f" {allowed}, with each answer held to its own bar, is {_VERDICTS[overall.verdict]}."


def _changes(effect: ModelEffect, standing: list[str]) -> list[tuple[str, object]]:
    each = effect.seconds_waited / max(effect.waits, 1)
    return [
        ("Answers given", f"{effect.answers} that would have been questions; you overruled {effect.overruled}"),
        ("Questions caused", f"{effect.questions}, of which you refused {effect.refused}"),
        ("Time waited", f"{effect.seconds_waited:,.0f} s in all, {each:.1f} s at a time" if effect.waits else None),
        ("Standing", "\n".join(standing)),
    ]


def show_scorecard(card: Scorecard) -> None:
    overall = card.overall
    if not overall.blockers:
        return say("No blockers yet. `decisis replay` measures Decisis on imported answers.")
    say(f"Interruptions saved: {_share(overall.automatic, overall.blockers)} of {overall.blockers} blockers.", "bold")
    if overall.would_have:
        say(f"In shadow mode it would have answered {overall.would_have} more.")
    say(f"Wrong, where you were asked as a check (with its 95% interval): {_error(overall)}.{_promise(card)}")
    say(f"Overruled afterwards: {_share(overall.overruled, overall.automatic)}.")
    if overall.checked:
        say()
        bars = [
            (exact_percent(float(bar)), exact_percent(1 - float(bar)), _error(one), _VERDICTS[one.verdict])
            for bar, one in card.by_bar.items()
        ]
        table(("Bar", "Allows", "Wrong", "Promise"), bars, wide=["Wrong"])
    weeks = dict(list(card.by_week.items())[-_WEEKS_SHOWN:])
    for heading, groups in (("Basis", card.by_basis), ("Category", card.by_category), ("Week of", weeks)):
        if groups:
            say()
            rows = [
                (name, one.blockers, one.automatic, one.would_have, _error(one), one.overruled)
                for name, one in groups.items()
            ]
            table((heading, "Blockers", "Saved", "Shadow", "Wrong", "Overruled"), rows, wide=["Wrong"])
    if card.asked_because:
        say()
        words = {str(name): said for name, said in ASKED_BECAUSE.items()}
        table(("Asked because", "Times"), [(words[name], n) for name, n in card.asked_because.items()])
    if card.models:
        say()
        models = [
            (name, one.opinions, one.errors, f"{one.matched} of {one.compared}", f"{one.weight or 0:.2f}")
            for name, one in card.models.items()
        ]
        table(("Model", "Opinions", "Errors", "Matched you", "Weight"), models)
    for name, effect in card.model_effects.items():
        say(f"\nWhat {name} has changed", "bold")
        facts(_changes(effect, card.models[name].standing if name in card.models else []))
    for exemption in card.exemptions:
        say(f"\n{EXEMPTION_OFFER}\n\n{exemption}")


def show_preview(preview: BarPreview) -> None:
    say(preview.summary, "bold")
    facts([("Wrong on", "\n".join(shorten(one).replace("\n", "⏎") for one in preview.examples))])
    say("Nothing was changed. Set a bar on the page's scorecard, or under [bars] in config.toml.")


def show_report(report: ReplayReport, *, is_own_ledger: bool) -> None:
    if not report.rows:
        return say("There are no answers to score. With --rows, probes print what would happen to them.")
    say(f"{report.rows} answers, {report.refusals} of them refusals. Model: {report.model or 'none'}.\n", "bold")
    table(
        ("Method", "Bar", "Answered", "", "Wrong", "95% interval", "Caught"), [_line(p, report) for p in report.points]
    )
    first = report.points[0]
    bases = ", ".join(f"{count} {basis}" for basis, count in first.bases.items()) or "none"
    say(f"\nCaught: refusals that were not approved.\nWhat Decisis's answers in the top line rest on: {bases}.")
    say(f"Its odds of approval were off by {100 * (first.calibration_error or 0):.1f} points on average.")
    if is_own_ledger:
        say("Your ledger holds only what you were asked, which is the harder part. `decisis stats` counts the rest.")


def _line(point: Point, report: ReplayReport) -> tuple[object, ...]:
    share, (low, high) = point.answered / report.rows, point.wrong_interval
    return (
        point.method,
        point.bar or ("yours" if point.method == "Decisis" else ""),
        percent(share, 1),
        "█" * round(share * _CURVE_WIDTH),
        percent(point.wrong / point.answered, 1) if point.answered else "",
        f"{percent(low, 1)} to {percent(high, 1)}" if point.answered else "",
        percent(point.refusals_caught / report.refusals) if report.refusals else "",
    )
