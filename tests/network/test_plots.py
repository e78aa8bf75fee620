import math

import numpy as np
import pytest

import convex_apps as ca
from tests.network.cases import LINE, backbone, diamond, line_rates


def placed():
    graph = backbone(0, 8, decades=2)
    for node in list(graph)[1:]:
        graph.nodes[node].update(Longitude=math.cos(node), Latitude=math.sin(node))
    return ca.NetworkUtility.from_graph(graph, "all")


@pytest.mark.parametrize(
    "build", [placed, lambda: diamond(alpha=math.inf), lambda: ca.NetworkUtility(LINE, 0)], ids=["map", "paths", "dead"]
)
def test_every_view_draws(build):
    result = build().solve()
    figure = result.plot(*result.views)
    figure.canvas.draw()
    assert sum(bool(ax.get_title()) for ax in figure.axes) == len(result.views)


def test_the_map_has_the_given_positions_and_the_prices():
    result = placed().solve()
    *_, links, nodes = result.plot("price").axes[0].collections
    assert nodes.get_offsets()[3].tolist() == [math.cos(3), math.sin(3)] and np.isfinite(nodes.get_offsets()).all()
    assert links.get_array().tolist() == sorted(result.prices[result.prices > 0])


def test_fairness_goes_from_throughput_to_max_min():
    long_flow = ca.NetworkUtility(LINE, 1).solve().plot("fairness").axes[0].lines[0].get_ydata()
    assert long_flow == pytest.approx([0, *(line_rates(a)[0] for a in (0.25, 0.5, 1, 2, 4, 8)), 0.5], abs=1e-3)


def test_rounds_are_drawn_as_they_ran(tmp_path):
    model = ca.NetworkUtility(LINE, 1)
    method = model.decomposition(step=0.5)
    last = method.run()
    assert [len(ax.lines[0].get_ydata()) for ax in method.plot().axes] == [last.number] * 3
    result = model.solve("decomposition", solver_options={"step": 0.5})
    result.save(tmp_path / "saved")
    prices = ca.load_result(tmp_path / "saved").plot("price_rounds").axes[0].lines[0].get_ydata()
    assert len(prices) == len(result.history) and (prices[0], prices[-1]) == (0, result.prices[0])
