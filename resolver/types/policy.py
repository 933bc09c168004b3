"""The person's settings, as far as they bear on a decision."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

Mode = Literal["auto", "shadow", "paused"]

RISKY = 0.5
# The bar that nothing clears, not even a standing answer.
ALWAYS_ASK = 1


@dataclass(frozen=True, slots=True)
class Policy:
    """The mode, the confidence bars and the brakes."""

    mode: Mode = "auto"
    default_bar: float = 0.9
    risky_bar: float = 0.95
    category_bars: Mapping[str, float] = field(default_factory=dict)
    spot_rate: float = 0.01
    model_sees_settled: bool = False
    # Brakes, each counted within one agent's run. Zero switches one off.
    borderline_run: int = 12
    repeated_failure: int = 3
    careful_seconds: float = 900
    careful_answers: int = 5
    wary_seconds: float = 7 * 86_400
    # Why the settings cannot be trusted just now. Nothing is answered while there is one.
    fault: str | None = None

    def at_bar(self, bar: float) -> "Policy":
        return replace(self, default_bar=bar, risky_bar=bar, category_bars={})

    def bar(self, category: str, score: float) -> float:
        bar = self.category_bars.get(category, self.default_bar)
        return max(bar, self.risky_bar) if score >= RISKY else bar
