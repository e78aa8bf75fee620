import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

import convex_apps as ca
from convex_apps.cli import main
from convex_apps.registry import KINDS

FIXTURES = Path(__file__).parent / "fixtures"
TABLE = "x,kind,class\n0,a,=bad\n1,b,=bad\n4,a,good\n5,b,good\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        try:
            code = main(line.split())
        except SystemExit as stop:
            code = stop.code
        return code, *capsys.readouterr()

    return run


def test_solve_verify_and_predict(run, write, tmp_path):
    write("t.csv", TABLE)
    write("new.csv", "kind,x\nb,9\na,-3\n")
    code, out, _ = run("solve soft-margin-svm t.csv --C 10 --out r --csv a.csv --plot p.png --json")
    report = json.loads(out)
    assert code == 0 and report["optimal"] and report["lower"] <= report["upper"] and report["gap"] <= 1e-6
    assert "'=bad" in (tmp_path / "a.csv").read_text() and (tmp_path / "p.png").read_bytes()[1:4] == b"PNG"
    assert run("verify r --model soft-margin-svm t.csv --C 10")[0] == 0
    assert run("verify r --model soft-margin-svm t.csv --C 11")[0] == 1
    assert [line.split(",")[1] for line in run("predict r new.csv")[1].split()] == ["label", "good", "'=bad"]
    result = ca.load_result(tmp_path / "r")
    dataclasses.replace(result, certificate=dataclasses.replace(result.certificate, upper=0.0)).save("forged")
    code, out, _ = run("verify forged --json")
    assert code == 1 and not json.loads(out)["verified"]


def test_graphs_are_rounded_and_flags_override_the_file(run, write, tmp_path):
    write("m.toml", 'kind = "independent-set"\ndata = {edges = [[0, 1], [1, 2], [2, 3], [3, 4], [4, 0]]}')
    report = json.loads(run("solve m.toml --relaxation edge_lp --json --csv set.csv")[1])
    assert (
        report["upper"] == pytest.approx(2.5) and report["rounding"]["value"] == len(report["rounding"]["nodes"]) == 2
    )
    assert (tmp_path / "set.csv").read_text().count("True") == 2


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("solve soft-margin-svm t.csv --time-limit 0", 3, "warning: Not proved optimal"),
        ("solve hard-margin-svm mixed.csv", 4, "cannot be separated"),
        ("solve soft-margin-svm absent.csv", 2, "absent.csv"),
        ("solve soft-margin-svm t.csv --C -1", 2, "C must be"),
        ("solve soft-margin-svm t.csv --gama 1", 2, "Did you mean '--gamma'"),
        ("solve soft-margin-svm t.csv --csv t.csv", 2, "also an input"),
        ("solve soft-margin-svm t.csv --out nowhere/r", 2, "cannot be written"),
        ("solve soft-margin-svm t.csv --plot p.bmp", 2, "png"),
        ("solve soft-margin-svm t.csv --plot p.png --view boundry", 2, "Did you mean 'boundary'"),
        ("solve soft-margin t.csv", 2, "Did you mean 'soft-margin-svm'"),
        ("solve t.csv", 2, "put its kind before it"),
        ("verify t.csv", 2, "not a saved result"),
        ("verify absent", 2, "absent"),
        ("slove", 2, "invalid choice"),
    ],
)
def test_exit_codes(run, write, line, code, message):
    write("t.csv", TABLE)
    write("mixed.csv", "0,1\n1,0\n2,1\n")
    got, _, errors = run(line)
    assert got == code and message in errors


def test_a_missing_bound_is_null(run, write):
    write("t.csv", TABLE)
    assert json.loads(run("solve hard-margin-svm t.csv --time-limit 0 --json")[1])["upper"] is None


@pytest.mark.parametrize(
    ("style", "sign"), [("text", "proved lower"), ("markdown", "| --- |"), ("csv", "SCS,dual"), ("latex", r"\hline")]
)
def test_compare(run, write, style, sign):
    write("g", "2 1\n1 2 1\n")
    code, out, _ = run(f"compare max-cut g --solver SCS --{style}")
    assert code == 0 and sign in out


def test_sweeps(run, write, tmp_path):
    write("t.csv", TABLE)
    write("two.g6", b"".join(nx.to_graph6_bytes(nx.cycle_graph(n), header=False) for n in (4, 6)))
    code, out, _ = run("solve max-cut two.g6 absent --jobs 1 --json --out saved --csv all.csv")
    assert code == 2 and [row["upper"] for row in json.loads(out)["models"]] == [
        pytest.approx(4),
        pytest.approx(6),
        None,
    ]
    assert len(list((tmp_path / "saved").iterdir())) == 2 and (tmp_path / "all.csv").read_text().count("\n") == 4
    code, out, _ = run("solve soft-margin-svm t.csv --sweep C=0.1,10 --jobs 1")
    assert code == 0 and "t.csv C=0.1" in out and "t.csv C=10" in out
    report = json.loads(run("solve soft-margin-svm t.csv --sweep C=-1,1 --jobs 1 --json")[1])
    assert [row["status"] for row in report["models"]] == ["bad input", "optimal"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_lists_its_flags(run, kind):
    code, out, _ = run(f"solve {kind} --help")
    assert code == 0 and "model options" in out


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )


def test_each_task_imports_only_what_it_needs():
    heavy = {"cvxpy", "clarabel", "scs", "numba", "matplotlib", "sklearn", "pandas"}
    assert not imported_by("import convex_apps, convex_apps.cli") & (heavy | {"numpy"})
    verify = "import convex_apps as ca, pathlib\nfiles = list(pathlib.Path(%r).glob('*.result'))\n"
    verify += "assert files and all(map(ca.verify, files))"
    assert not imported_by(verify % str(FIXTURES)) & heavy
    solve = "import convex_apps as ca\nfor m in [ca.MaxCut([[0, 1], [1, 0]]), ca.IndependentSet([[0, 1], [1, 0]]), "
    solve += (
        "ca.SoftMarginSVM([[0], [1]], [0, 1]), ca.NetworkUtility([[1]], [1]), ca.SemidefiniteEmbedding([[0], [1]])]:\n"
    )
    assert "numba" not in imported_by(solve + "  m.solve('CLARABEL')")
