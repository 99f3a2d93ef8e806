import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_a_wide_table_gets_the_sides_and_residuals_of_each_law(order_laws, orders):
    orders.loc[103, "net"] += 7
    panels = order_laws.plot(orders)
    assert panels.shape == (2, 2)
    for sides, residuals in panels:
        holding, breaking, _, _ = sides.lines
        assert holding.get_xdata() == pytest.approx(holding.get_ydata())
        assert (len(holding.get_xdata()), len(breaking.get_xdata())) == (49, 1)
        assert abs(residuals.lines[1].get_ydata()[0]) > 0.05


def test_a_law_that_is_solved_for_no_column_has_two_sides(circle):
    sides = circle.laws[0].plot([[0.6, 0.8], [0, 2]], ax=plt.gca())[0]
    assert (sides.get_ylabel(), sides.get_xlabel()) == ("x^2 + y^2", "1")
    assert sides.lines[2].get_ydata() == pytest.approx([1.3])  # 4, drawn at the edge


def test_a_check_draws_where_the_rows_break(order_laws, orders):
    orders.loc[103, "net"] += 7
    assert [line.get_xdata().tolist() for line in order_laws.check(orders).plot().lines] == [[3], [3]]
