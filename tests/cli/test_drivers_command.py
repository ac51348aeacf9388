import numpy as np
import pytest

from tests.commands import rows, run

TABLE, OUTCOME = 'Sales"; DROP TABLE x; --', "came back, 100%s"


@pytest.fixture
def sales(shop):
    """Striped products come back more, and so do those listed late in the year."""
    rng = np.random.default_rng(0)
    late = {row["sku"]: row["listed"] > "2026-07" for row in shop.rows} | {"gone": False}
    rates = [0.1 + 0.3 * late[k] + 0.3 * ("striped" in shop.truth.get(k, ())) for k in late] * 8
    shop.service.sql(
        """CREATE TABLE "Sales""; DROP TABLE x; --" AS SELECT * FROM unnest(
               %s::text[], %s::boolean[], %s::boolean[]) s ("SKU", late, "came back, 100%%s")""",
        [[*late] * 8, [*late.values()] * 8, (rng.random(len(rates)) < rates).tolist()],
    )
    return shop


def test_the_command_reports_and_draws(sales, tmp_path):
    plot = tmp_path / "effects.svg"
    done = run("drivers", TABLE, "--outcome", OUTCOME, "--within", "late", "--plot", plot)
    assert done.out.splitlines()[2].split()[0] == "striped"
    assert "1 finding among 7 concepts" in done.err
    assert "1 found no photo. These are associations" in done.err
    assert "striped (" in plot.read_text()


def test_a_stratum_comes_from_the_table_or_the_manifest_or_is_none(sales):
    widths = {}
    for within in ["late"], ["listed"], ["late", "listed"], ["none"]:
        found = rows("drivers", TABLE, "--outcome", OUTCOME, *(f"--within={w}" for w in within))
        assert found[0]["concept"] == "striped"
        widths[" ".join(within)] = found[0]["high"] - found[0]["low"]
    assert widths["listed"] == pytest.approx(widths["late listed"])
    assert widths["none"] > 1.1 * max(widths["late"], widths["listed"])
    pooled = sales.photos.drivers(f"public.{TABLE}", OUTCOME, None)[0]
    assert pooled.effect == pytest.approx(pooled.plain_difference)


def test_mistakes_are_named(sales):
    sales.service.sql("CREATE TABLE orders AS SELECT 1 AS id, 2 AS total")
    for arguments, message in [
        ([TABLE, "--outcome", OUTCOME], "--within"),
        (["nothing", "--outcome", OUTCOME, "--within", "late"], "db import"),
        ([TABLE, "--outcome", "1 + 1", "--within", "late"], "Its columns are: SKU, late"),
        ([TABLE, "--outcome", OUTCOME, "--within", "lote"], "no column 'lote'"),
        ([TABLE, "--outcome", OUTCOME, "--within", "sku"], "nothing to compare"),
        ([TABLE, "--outcome", "late", "--within", "none", "--plot", "a.txt"], ".png"),
        (["orders", "--outcome", "total", "--within", "none"], "--key"),
    ]:
        assert message in run("drivers", *arguments, fails=True).err
