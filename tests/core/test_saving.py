import dataclasses
import datetime
import io
import json
import zipfile
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import convex_apps as ca


@pytest.fixture
def result():
    return ca.MaxCut(nx.cycle_graph(5)).solve()


def rewritten(path, edit):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    edit(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_names_of_every_plain_type_come_back(tmp_path):
    names = ["=a", 1, 2.5, ("x", (1, None)), frozenset({1, "b"}), b"\0", datetime.date(2000, 1, 1), Fraction(1, 3)]
    result = ca.MaxCut(nx.cycle_graph(names)).solve()
    result.save(tmp_path / "r")
    loaded = ca.load_result(tmp_path / "r")
    assert loaded == result and list(loaded.data.graph.nodes) == names
    assert list(map(type, loaded.data.graph.nodes)) == list(map(type, names))


def test_a_failed_save_leaves_the_old_file(tmp_path):
    (tmp_path / "r").write_text("precious")
    with pytest.raises(ca.InputError, match="cannot be saved"):
        ca.MaxCut(nx.cycle_graph([object(), object(), object()])).solve().save(tmp_path / "r")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("forge", "fault"),
    [
        (lambda proof: {"lower": proof.lower * 1.00001, "upper": proof.upper * 1.00001}, "lower bound"),
        (lambda proof: {"lower": proof.lower * 0.99999, "upper": proof.upper * 0.99999}, "upper bound"),
        (lambda proof: {"lower": 0.0, "scale": 1e9}, None),
    ],
)
def test_verify_refuses_claims_beyond_the_proof(result, forge, fault):
    forged = dataclasses.replace(
        result, certificate=dataclasses.replace(result.certificate, **forge(result.certificate))
    )
    assert fault is None or fault in repr(ca.verify(forged))
    spoilt = dataclasses.replace(forged.candidate, vectors=np.ones((5, 1)))
    assert not ca.verify(dataclasses.replace(forged, candidate=spoilt))


def test_verify_compares_problems(result):
    assert ca.verify(result, ca.MaxCut(nx.cycle_graph(5)))
    assert "another problem" in repr(ca.verify(result, ca.MaxCut(nx.path_graph(5))))


def test_damaged_newer_and_pickled_files_are_refused(result, tmp_path):
    def newer(members):
        members["result.json"] = json.dumps(json.loads(members["result.json"]) | {"version": 99})

    def pickled(members):
        np.save(content := io.BytesIO(), np.array([print], dtype=object))
        members["0.npy"] = content.getvalue()

    def foreign(members):
        members["result.json"] = members["result.json"].replace(b"MaxCutCandidate", b"os.system")

    for edit, message in ((newer, "upgrade"), (pickled, "damaged"), (foreign, "damaged"), (dict.popitem, "damaged")):
        result.save(tmp_path / "r")
        with pytest.raises(ca.InputError, match=message):
            ca.load_result(rewritten(tmp_path / "r", edit))
    (tmp_path / "r").write_bytes((tmp_path / "r").read_bytes()[:-40])
    with pytest.raises(ca.InputError, match="damaged"):
        ca.load_result(tmp_path / "r")


def test_verify_refuses_an_answer_that_only_its_repair_would_earn():
    result = ca.NetworkUtility([[1, 1, 0], [1, 0, 1]], [1, 1]).solve()
    inflated = dataclasses.replace(result.candidate, path_rates=100 * result.path_rates)
    assert "not feasible" in repr(ca.verify(dataclasses.replace(result, candidate=inflated)))
    with pytest.raises(ca.InputError, match="tol must be"):
        ca.verify(dataclasses.replace(result, certificate=dataclasses.replace(result.certificate, tol=1e9)))
