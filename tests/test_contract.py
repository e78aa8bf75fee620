"""The promises that every model keeps, on every solver."""

import dataclasses
import pickle
import warnings

import numpy as np
import pytest

import convex_apps as ca
from tests.case import all_cases

CASES = dict(all_cases())
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def quietly(model, *args, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ca.NotOptimalWarning)
        return model.solve(*args, **options)


@each_case
def test_every_solver_and_form_brackets_the_optimum(case):
    model = case.build()
    runs = [(solver, form) for solver in ("CLARABEL", "SCS") for form in model._forms()]
    for solver, form in runs + [(engine, "auto") for engine in model.engines]:
        result = quietly(model, solver, form=form)
        assert case.contains(result.certificate), (solver, form, result)
        assert result.optimal or solver in case.open_gap, (solver, form, result)
        assert result.solver in (solver, f"{solver}+native") or "trivial" in result.solver


@each_case
def test_auto_closes_the_gap_and_repeats_itself(case):
    result, again = case.build().solve(), case.build().solve()
    assert result.optimal and case.contains(result.certificate)
    assert {result.primal_value, result.dual_value} == {result.certificate.lower, result.certificate.upper}
    assert (result.candidate, result.certificate) == (again.candidate, again.certificate)
    assert "optimal" in repr(result) and len(result.table()) > 0
    assert pickle.loads(pickle.dumps(result)) == result


@each_case
def test_a_saved_result_is_equal_and_can_be_checked_again(case, tmp_path):
    result = case.build().solve()
    assert ca.verify(result).proved.optimal
    if not case.holds_code:
        result.save(tmp_path / "saved")
        assert ca.load_result(tmp_path / "saved") == result
        assert (checked := ca.verify(tmp_path / "saved", case.build())), checked


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.well_scaled])
def test_primal_and_dual_are_plain_problems_of_equal_value(name):
    case = CASES[name]
    model = case.build()
    for form in model._forms():
        problem = getattr(model, form)()
        assert problem.solve("CLARABEL") == pytest.approx(case.optimum, rel=1e-5, abs=1e-6)
        assert not any(variable.name().startswith("var") for variable in problem.variables())


@each_case
def test_corrupted_candidates_get_true_bounds(case):
    result = case.build().solve()
    rng = np.random.default_rng(0)
    corruptions = [
        lambda a: a * (1 + 1e-7 * rng.normal(size=a.shape)),
        lambda a: a + rng.normal(size=a.shape) * np.abs(a).max(initial=0),
        lambda a: -a,
        lambda a: 1e9 * a,
        lambda a: 1e-9 * a,
        np.zeros_like,
        lambda a: np.full_like(a, np.nan),
        lambda a: np.full_like(a, np.inf),
    ]
    fields = {field.name: getattr(result.candidate, field.name) for field in dataclasses.fields(result.candidate)}
    arrays = {name: a for name, a in fields.items() if isinstance(a, np.ndarray) and a.dtype.kind == "f"}
    for corrupt in corruptions:
        for names in [*([name] for name in arrays), arrays]:
            wrong = dataclasses.replace(result.candidate, **{name: corrupt(arrays[name]) for name in names})
            assert case.contains(result.certifier(result.data, wrong, 1e-6)[1])


@each_case
def test_no_time_at_all_still_gives_true_bounds(case):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = case.build().solve(time_limit=0)
    assert case.contains(result.certificate)
    assert [w.category for w in caught] == ([] if result.optimal else [ca.NotOptimalWarning])


@each_case
def test_ctrl_c_carries_a_result(case):
    steps = []

    def interrupt(step):
        steps.append(step)
        if len(steps) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        case.build().solve(progress=interrupt)
    assert case.contains(caught.value.result.certificate)
