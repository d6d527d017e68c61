"""`nn` and `models` on the real NNlib and Flux, against torch.

Flux needs a Julia registry. Name one to run these: ABREAST_JULIA_REGISTRIES=General.
"""

import os

import pytest

from abreast.model.suites import Case
from helpers import outputs_differ
from sets import built_in, measure, small_nn_cases

pytestmark = pytest.mark.slow
needs_flux = pytest.mark.skipif("ABREAST_JULIA_REGISTRIES" not in os.environ, reason="no Flux")


def differing(suite, cases):
    """The cases whose outputs on Flux are not torch's, and those that have none on Flux."""
    ours, theirs = (measure(each, built_in(suite).source, cases)[0] for each in ("flux", "torch"))
    assert [(each.case, each.error) for each in (*ours, *theirs) if each.error] == []
    pairs = zip(cases, ours, theirs, strict=True)
    return {
        case.params.get("function", case.benchmark)
        for case, one, other in pairs
        if not one.output or outputs_differ(one.output, other.output)
    }


@needs_flux
def test_nnlib_gives_torchs_outputs_but_for_random_numbers_and_its_own_gelu():
    assert differing("nn", small_nn_cases()) == {"dropout", "rrelu", "gelu"}


@needs_flux
def test_flux_gives_torchs_scores_loss_and_gradients():
    others = [Case("mlp", {"dtype": each}) for each in ("float16", "float64")]
    assert differing("models", [*built_in("models").cases, *others]) == set()


def test_a_julia_without_nnlib_skips_nn_and_says_why():
    suite = built_in("nn")
    outcomes, _ = measure("julia", suite.source, suite.cases[:2])
    found = [(each.status, each.error) for each in outcomes]
    assert found == [("skipped", "the set has neither NNlib nor Flux")] * 2
