import pytest

from abreast.config.sets import Set
from abreast.engine.card import CardWatch
from abreast.system import nvml


@pytest.mark.parametrize(
    ("causes", "dropped"),
    [
        (["heat"] * 7, [True] * 7),
        ([nvml.POWER_LIMIT] * 6 + ["heat"], [True] * 4 + [False, False, True]),
        ([nvml.POWER_LIMIT, None] * 6, [True, False] * 6),
    ],
)
def test_only_a_power_limit_that_never_lifts_is_the_cards_usual_state(monkeypatch, causes, dropped):
    looks = iter(causes)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(nvml, "cards", lambda: [nvml.Card(0, "GPU-0", "Fake")])
    monkeypatch.setattr(nvml, "throttles", lambda _: {next(looks)} - {None})
    watch = CardWatch("cuda", [Set("a")])
    assert [watch.is_throttled() for _ in causes] == dropped
    assert f"throttled by {causes[0]}" in watch.warnings("it")[0]
