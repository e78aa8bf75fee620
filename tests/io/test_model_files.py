import networkx as nx
import pytest

import convex_apps as ca
from convex_apps.io.generators import generate

POINTS = "X = [[0, 0], [1, 0], [2, 2], [3, 1]], y = [0, 0, 1, 1]"
X, y = [[0, 0], [1, 0], [2, 2], [3, 1]], [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("text", "build"),
    [
        (f'kind = "hard-margin-svm"\ndata = {{{POINTS}}}', lambda: ca.HardMarginSVM(X, y)),
        (
            f'kind = "soft-margin-svm"\nC = 3\nkernel = "rbf"\ngamma = 0.5\ndata = {{{POINTS}}}',
            lambda: ca.SoftMarginSVM(X, y, C=3, kernel=ca.kernels.RBF(0.5)),
        ),
        (
            f'kind = "soft-margin-svm"\nkernel = {{name = "polynomial", degree = 3}}\ndata = {{{POINTS}}}',
            lambda: ca.SoftMarginSVM(X, y, kernel=ca.kernels.Polynomial(3)),
        ),
        (
            f'kind = "norm-ball-classifier"\nloss = "logistic"\ndata = {{{POINTS}}}',
            lambda: ca.NormBallClassifier(X, y, loss="logistic"),
        ),
        (
            'kind = "network-utility"\nalpha = inf\ndata = {routing = [[1, 1]], capacity = [2]}',
            lambda: ca.NetworkUtility([[1, 1]], [2], alpha=float("inf")),
        ),
        (
            'kind = "network-utility"\ndemands = {web = ["a", "b"]}\ndata = {links = [["a", "b", 4]]}',
            lambda: ca.NetworkUtility.from_graph(nx.MultiGraph([("a", "b", {"capacity": 4})]), {"web": ("a", "b")}),
        ),
        (
            f'kind = "semidefinite-embedding"\nneighbors = 2\nslack = 1\ndata = {{points = {X}}}',
            lambda: ca.SemidefiniteEmbedding(X, neighbors=2, slack=1),
        ),
        ('kind = "max-cut"\ndata = {generator = "karate"}', lambda: ca.MaxCut(nx.karate_club_graph())),
        (
            'kind = "max-cut"\nweight = "none"\ndata = {generator = "karate"}',
            lambda: ca.MaxCut(nx.karate_club_graph(), weight=None),
        ),
        (
            'kind = "independent-set"\nweight = {0 = 1, 1 = 5, 2 = 1}\ndata = {edges = [[0, 1], [1, 2]]}',
            lambda: ca.IndependentSet(nx.path_graph(3), weight=[1, 5, 1]),
        ),
    ],
)
def test_a_file_states_the_same_problem_as_python(write, text, build):
    assert ca.load(write("m.toml", text)).data == build().data


def test_files_are_found_beside_the_model(write):
    write("g.clq", "p edge 3 1\nn 3 4\ne 1 3\n")
    write("links.csv", "source,target,capacity\na,b,3\n")
    write("demands.csv", "source,target,weight\na,b,1\na,b,2\n")
    write("t.csv", "x,w,class\n0,1,a\n1,3,b\n")
    clique = ca.load(write("m.toml", 'kind = "independent-set"\ndata = "g.clq"\ncomplement = true'))
    network = ca.load(write("m.toml", 'kind = "network-utility"\ndata = "links.csv"\ndemands = "demands.csv"'))
    svm = ca.load(write("m.toml", 'kind = "soft-margin-svm"\ndata = "t.csv"\nsample_weight = "w"'))
    assert clique.solve().round().nodes == {1, 3}
    assert network.solve().rates == pytest.approx([1, 2], rel=1e-4)
    assert svm.data.caps.tolist() == [1, 3] and svm.data.features == ("x",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('kind = "maxcut"\ndata = "g"', "Did you mean 'max-cut'"),
        ('kind = "max-cut"\ndata = "g"\nrelaxaton = "sdp"', "Did you mean 'relaxation'"),
        ('kind = "max-cut"\ndata = "g"\ntitel = "x"', "Did you mean 'title'"),
        ('kind = "max-cut"\ndata = "g"\n[solve]\ntoll = 1', "Did you mean 'tol'"),
        ('kind = "max-cut"', "needs the key `data`"),
        ('kind = "max-cut"\ndata = 3', "data must be"),
        ('kind = "max-cut"\ndata = "absent.txt"', "absent.txt: It cannot be read"),
        ('kind = "max-cut\n', "line 1"),
        ('kind = "max-cut"\ndata = {generator = "os.system"}', "Unknown generator"),
        ('kind = "max-cut"\ndata = {generator = "moons"}', "needs data with edges"),
        ('kind = "max-cut"\ndata = {generator = "random-graph", n = 1e9}', "at most"),
        ('kind = "max-cut"\ndata = {edges = [[1]]}', "Row 1"),
        ('kind = "max-cut"\ndata = {edgse = []}', "Did you mean 'edges'"),
        ('kind = "network-utility"\ndata = {generator = "topohub", name = "../x"}', "no topology"),
        ('kind = "semidefinite-embedding"\ndata = "g"\nslack = 2', "slack must be"),
        (f'kind = "soft-margin-svm"\ngamma = 2\ndata = {{{POINTS}}}', "does not apply to the linear kernel"),
        ('kind = "soft-margin-svm"\ndata = {generator = "digits"}', "10 classes"),
    ],
)
def test_mistakes_are_named(write, text, message):
    with pytest.raises(ca.InputError, match=f"m.toml: .*{message}"):
        ca.load(write("m.toml", text))


@pytest.mark.parametrize(
    ("name", "total"),
    [
        ("blobs", 206.4203),
        ("rings", 163.3811),
        ("moons", 116.897),
        ("curl", 444.3546),
        ("sine", 159.8156),
        ("swiss-roll", 11234.2189),
        ("digits", 561718.0),
    ],
)
def test_generators_keep_their_data_from_release_to_release(name, total):
    points, *_ = generate(name).values()
    assert abs(points).sum() == pytest.approx(total, abs=1e-4)


def test_a_random_graph_can_have_every_edge_once():
    graph = generate("random-graph", n=6, edges=15)["graph"]
    assert set(zip(graph.tails, graph.heads, strict=True)) == set(nx.complete_graph(6).edges)
