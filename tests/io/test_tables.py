import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import convex_apps as ca
from convex_apps.io import source
from convex_apps.io.tables import read_like

CLEAN = "width,colour,height,class\n1.5,red,2,yes\n-0.25,blue,30,no\n3,red,4,no\n"
X = [[1.5, 0, 1, 2], [-0.25, 1, 0, 30], [3, 0, 1, 4]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("3,red", "3,Red"),
        CLEAN.replace("class", "CLASS").replace("red", "RED"),
        "Survey of 2026\n\n" + CLEAN,
        "Survey,,,\nExported,today,,\n,,,\n" + CLEAN,
        "# a comment\n" + CLEAN + "# another\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        '"width","colour","height","class"\n"1.5","red","2","yes"\n"-0.25","blue","30","no"\n"3","red","4","no"\n',
        ",width,colour,height,class\n0,1.5,red,2,yes\n1,-0.25,blue,30,no\n2,3,red,4,no\n",
        "label,width,colour,height\nyes,1.5,red,2\nno,-0.25,blue,30\nno,3,red,4\n",
        CLEAN.split("\n", 1)[1],
    ],
)
def test_tables_as_people_save_them(write, text):
    features, labels = ca.read_examples(write("t.csv", text))
    assert features.to_numpy().tolist() == X and labels.tolist() == ["yes", "no", "no"]


def test_gzip_and_workbooks(write, tmp_path):
    frame = pd.read_csv(write("t.csv", CLEAN))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
        frame[:1].to_excel(book, sheet_name="notes")
    assert ca.read_examples(write("t.csv.gz", CLEAN))[0].to_numpy().tolist() == X
    assert ca.read_examples(tmp_path / "t.xlsx", sheet="data")[0].to_numpy().tolist() == X
    with pytest.raises(ca.InputError, match="choose one"):
        ca.read_examples(tmp_path / "t.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("30", "?"), "Line 3, column 'height'.*no value"),
        (CLEAN.replace("30", "NA"), "Line 3, column 'height'.*no value"),
        (CLEAN.replace("blue", ""), "Line 3, column 'colour'.*no value"),
        (CLEAN.replace("30", "3O"), "Line 3, column 'height': '3O' is not a plain number"),
        (CLEAN.replace("30", "1e999"), "Line 3.*not a finite"),
        (CLEAN.replace("30", '"1,234"'), "Line 3.*decimals or thousands"),
        ("\n\n" + CLEAN + "7,red", "Line 7.*no value"),
        (CLEAN + "1,red,2,no,9\n", "Line 5 has more"),
        (CLEAN + "1,red,2,no\n" * 300 + "1,red,2,no,9\n", "line 305"),
        ("1,2\n" + "3,4,0\n5,6,1\n", "Line 1, column 3"),
        ("a;b;c\n1,5;2.000;x\n2,5;30;y\n", "Line 2: beside decimal commas"),
        ("mass,class\n2kg,a\n3kg,b\n4kg,a\n", "'2kg' is not a plain number"),
        ("a,b,c\n", "no rows"),
        ("", "no rows"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("1 1:2 2:3\n-1 2:1 1:5\n", "Line 2"),
        ("1 1:2 2:3\n\n-1 1:nan\n", "Line 3"),
        ("1 1:2 2:3\n-1 1:", "Line 2"),
        ("1 1:2 2:3\n-1 2000000000:1", "limit"),
    ],
)
def test_faults_name_their_place(write, content, message):
    with pytest.raises(ca.InputError, match=f"t.txt: .*{message}"):
        ca.read_examples(write("t.txt", content))


def test_choosing_columns_rows_and_classes(write):
    path = write("t.csv", CLEAN + "?,red,1,no\n")
    features, labels = ca.read_examples(path, label="Colour", positive="red", ignore=-1, missing="drop")
    assert list(features) == ["width", "height"] and labels.tolist() == [1, -1, 1]
    with pytest.raises(ca.InputError, match="Did you mean 'colour'"):
        ca.read_examples(path, label="color")


def test_numbered_header_and_numbers_to_the_last_bit(write):
    points = np.random.default_rng(0).normal(size=(5, 3))
    assert np.array_equal(ca.read_points(write("p.csv", pd.DataFrame(points).to_csv(index=False))), points)
    assert ca.read_points(write("p.txt", "0 1 2\n3 4 5\n")).shape == (2, 3)


def test_libsvm_and_numpy(write, tmp_path):
    features, labels = ca.read_examples(write("one", "+1 1:2 3:4\n-1\n"))
    assert features.toarray().tolist() == [[2, 0, 4], [0, 0, 0]] and labels.tolist() == [1, -1]
    assert ca.read_examples(write("zero", "1 0:2 2:4\n0\n"))[0].toarray().tolist() == [[2, 0, 4], [0, 0, 0]]
    np.savez(tmp_path / "a.npz", X=X, y=[0, 1, 1])
    np.save(tmp_path / "a.npy", X)
    sp.save_npz(tmp_path / "s.npz", sp.csr_array(X))
    assert ca.read_examples(tmp_path / "a.npz")[0].tolist() == X == ca.read_points(tmp_path / "a.npy").tolist()
    assert ca.read_examples(tmp_path / "a.npy", label=2)[1].tolist() == [0, 1, 0]
    assert ca.read_points(tmp_path / "s.npz").toarray().tolist() == X
    np.save(tmp_path / "pickled.npy", np.array([{}], dtype=object))
    with pytest.raises(ca.InputError, match="plain NumPy"):
        ca.read_points(tmp_path / "pickled.npy")


def test_new_rows_follow_the_training_columns(write):
    named = ["width", "colour=blue", "colour=red", "height"]
    rows = read_like(write("n.csv", "Height,colour,width\n7,green,1\n8,RED,2\n"), named, 4)
    assert rows.to_numpy().tolist() == [[1, 0, 0, 7], [2, 0, 1, 8]]
    for text in ("a,5,6\n", "5,6\n"):  # trained with the class first
        assert read_like(write("n.csv", text), ["column 2", "column 3"], 2).to_numpy().tolist() == [[5, 6]]


def test_a_file_that_unpacks_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(source, "MOST_BYTES", 10_000)
    with pytest.raises(ca.InputError, match="limit"):
        ca.read_points(write("big.csv.gz", "1,2\n" * 100_000))
