"""Files written by earlier releases open whole. The fixtures are never regenerated."""

import json
from pathlib import Path

import pytest

import convex_apps as ca

FIXTURES = Path(__file__).parent / "fixtures"
FINGERPRINTS = json.loads((FIXTURES / "fingerprints.json").read_text())


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_a_released_result_opens_whole_and_verifies(name):
    result = ca.load_result(FIXTURES / name)
    assert {"problem": result.data.fingerprint(), "whole": result.fingerprint()} == FINGERPRINTS[name]
    assert ca.verify(result) and result.optimal and len(result.table())
