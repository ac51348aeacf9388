"""`cl.drivers`: its figures against statsmodels, its verdicts, and whose rights it runs with."""

import numpy as np
import pandas as pd
import psycopg
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cl_service import UserError
from tests.shop import KINDS, write_manifest

SALES = "SELECT sku AS key, outcome, stratum FROM sales"


def store(service, sales):
    service.sql(
        """DROP TABLE IF EXISTS sales; CREATE TABLE sales (sku text, outcome float8, stratum text);
           GRANT SELECT ON sales TO cl_reader"""
    )
    service.sql(
        "INSERT INTO sales SELECT * FROM unnest(%s::text[], %s::float8[], %s::text[])",
        [list(column) for column in zip(*sales, strict=True)],
    )


def drivers(service, query=SALES):
    return {row.concept: row for row in service.sql("SELECT * FROM cl.drivers(%s)", [query])}


def matched(service, concept):
    query = "SELECT key FROM cl.item_matches WHERE concept = %s"
    return {row.key for row in service.sql(query, [concept])}


def kind_of(shown):
    return next(kind for kind in KINDS if kind in shown)


@pytest.mark.parametrize("regions", [1, 3])
def test_the_figures_are_those_of_clustered_least_squares(shop, tmp_path, regions):
    """Keys sell in several strata, and are chained together by the photos that they share."""
    rng = np.random.default_rng(regions)
    borrowed = rng.integers(len(shop.rows), size=60)
    extra = [{"sku": f"set-{n // 3}", "image": f"set/{n}.jpg"} for n in range(len(borrowed))]
    manifest, embeddings = write_manifest(tmp_path, extra, shop.vectors[borrowed])
    shop.photos.ingest(manifest, embeddings=embeddings)
    keys, owners = np.unique([row["sku"] for row in shop.rows + extra], return_inverse=True)
    photos = np.unique([*shop.vectors, *shop.vectors[borrowed]], axis=0, return_inverse=True)[1]
    owns = coo_array((np.ones(len(owners)), (owners, photos)))
    families = dict(zip(keys, connected_components(owns @ owns.T)[1], strict=True))
    floral = matched(shop.service, "floral")
    sales = [
        (key, 1000 + (key in floral) + family % 3 + rng.exponential(), f"{home + region}")
        for key, family in families.items()
        for home in [rng.integers(3) + (key in floral)]
        for region in rng.integers(regions, size=rng.integers(1, 6))
    ]
    store(shop.service, [*sales, ("no-photo", 5.0, "1"), (None, 5.0, "1"), (keys[0], None, "9")])

    found = drivers(shop.service)
    units = (
        pd.DataFrame(sales, columns=["key", "y", "s"]).groupby(["key", "s"]).mean().reset_index()
    )
    clusters = units.key.map(families)
    assert set(found) == {*KINDS, "floral", "striped", "blue"}
    for concept, row in found.items():
        units["x"] = units.key.isin(matched(shop.service, concept)).astype(float)
        fit = smf.ols("y ~ x + C(s)", units).fit(cov_type="cluster", cov_kwds={"groups": clusters})
        weights = (smf.ols("x ~ C(s)", units).fit().resid ** 2).groupby(clusters).sum()
        margin = fit.bse.x * stats.t.isf(0.025, weights.sum() ** 2 / (weights**2).sum() - 1)
        assert row.effect == pytest.approx(fit.params.x)
        assert (row.effect - row.low, row.high - row.effect) == pytest.approx([margin] * 2, 1e-4)
        assert row.plain_difference == pytest.approx(smf.ols("y ~ x", units).fit().params.x)
        assert row.p_value >= fit.pvalues.x
        assert row.items == units.key[units.x == 1].nunique()
        assert (row.keys_compared, row.keys_without_photo) == (len(keys), 1)
    assert next(iter(found)) == "floral"
    q_values = stats.false_discovery_control([row.p_value for row in found.values()])
    assert [row.q_value for row in found.values()] == pytest.approx(q_values)


def test_the_t_distribution_agrees_with_scipy(service):
    rows = service.sql(
        """SELECT t, f, cl_store.normal_tails(cl_store.t_as_normal(t, f)), cl_store.t_margin(f)
           FROM unnest('{0,-0.5,2,4,7,1e9}'::float8[]) t, unnest('{9,12.5,200,1e6}'::float8[]) f"""
    )
    for t, freedom, p_value, margin in rows:
        assert p_value == pytest.approx(2 * stats.t.sf(abs(t), freedom), 0.02, 1e-15)
        assert margin == pytest.approx(stats.t.isf(0.025, freedom), 1e-4)


def test_a_concept_that_stands_for_a_stratum_is_no_finding(shop):
    rng = np.random.default_rng(0)
    sales = [
        (key, float(rng.random() < 0.1 + 0.4 * ("dress" in shown) + 0.2 * ("blue" in shown)), kind)
        for key, shown in shop.truth.items()
        for kind in [kind_of(shown)] * 10
    ]
    store(shop.service, sales)
    found = drivers(shop.service, "SELECT sku AS key, outcome = 1 AS outcome, stratum FROM sales;")
    assert [name for name, row in found.items() if row.significant] == ["blue"]
    assert found["blue"].low < 0.2 < found["blue"].high
    assert found["dress"].plain_difference > 0.3
    assert (found["dress"].q_value, found["dress"].low) == (None, None)

    pooled = drivers(shop.service, "SELECT sku AS key, outcome, 1 AS stratum FROM sales -- all")
    assert list(pooled)[:2] == ["dress", "blue"]
    assert {name for name, row in pooled.items() if row.repeats} == {"shirt", "shoe", "bag"}
    assert [row.repeats for row in pooled.values()][-3:] == ["dress"] * 3


def test_a_rare_outcome_that_misses_a_concept_is_no_finding(shop):
    floral = sorted(matched(shop.service, "floral"))
    others = [key for key in shop.truth if key not in floral]
    sales = [(key, float(n % 12 == 0), "") for n, key in enumerate(others)]
    store(shop.service, sales + [(key, 0.0, "") for key in floral[:15]])
    row = drivers(shop.service)["floral"]
    assert row.significant is False
    assert row.low < 0 < row.high


def test_few_products_get_no_verdict_however_many_their_sales(shop):
    floral = sorted(matched(shop.service, "floral"))
    sales = [(key, 0.0, None) for key in shop.truth if key not in floral]
    store(shop.service, sales + [(key, 1.0, None) for key in floral[:6] * 100])
    row = drivers(shop.service)["floral"]
    assert (row.items, row.significant, row.q_value) == (6, None, None)
    assert row.effect == pytest.approx(1)


def test_an_outcome_that_never_varies_within_a_stratum_has_no_finding(shop):
    store(shop.service, [(k, 0.1, kind_of(shown)) for k, shown in shop.truth.items()] * 3)
    found = drivers(shop.service)
    assert (found["floral"].effect, found["floral"].significant) == (0, False)


def test_a_reader_runs_it_with_no_more_than_its_own_rights(shop):
    store(shop.service, [(key, float("blue" in shown), "") for key, shown in shop.truth.items()])
    shop.service.sql("CREATE TABLE salaries AS TABLE sales")
    with psycopg.connect(shop.service.url, autocommit=True) as reader:
        reader.execute("SET ROLE cl_reader; SET default_transaction_read_only = on")
        call = "SELECT concept FROM cl.drivers(%s)"
        own = f"{SALES} WHERE current_user = 'cl_reader'"
        assert reader.execute(call, [own]).fetchone() == ("blue",)
        for table in "salaries", "(SELECT key AS sku, 1 outcome, 1 stratum FROM cl_store.images) i":
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                reader.execute(call, [SALES.replace("sales", table)])


def test_a_wrong_query_is_explained(shop):
    for query, message in {
        "": "empty",
        "SELECT '0001' AS key, 1 AS outcome": "1 AS stratum",
        "SELECT '0001' AS sku, 1 AS outcome, 1 AS stratum": "has no key",
        "SELECT '0001' AS key, 'yes' AS outcome, 1 AS stratum": "number or a boolean, not text",
        "SELECT '0001' AS key, 'NaN'::real AS outcome, 1 AS stratum": "NaN",
        "SELECT '0001' AS key, 1 AS outcome, 1 AS stratum WHERE false": "No row",
        "SELECT 1 AS key, 1 AS outcome, 1 AS stratum": "such as '1', has a photo .* like '0000'",
    }.items():
        with pytest.raises(UserError, match=message):
            drivers(shop.service, query)
