import numpy as np
import pytest
from playwright.sync_api import expect


@pytest.fixture
def sales(shop, tmp_path):
    """Ten sales of each product. Dresses come back more often, and so does anything striped."""
    rng = np.random.default_rng(0)
    lines = ["SKU,Returned,Kind"]
    for key, shown in shop.truth.items():
        kind = "dress" if "dress" in shown else "other"
        rate = 0.1 + 0.3 * ("dress" in shown) + 0.3 * ("striped" in shown)
        lines += [f"{key},{back},{kind}" for back in rng.random(10) < rate]
    file = tmp_path / "Sales 2026.csv"
    file.write_text("\n".join(lines))
    return file


def upload(site, file, status=200, **query):
    query = {"name": file.name} | query
    response = site.client.post("/api/tables", params=query, content=file.read_bytes())
    assert response.status_code == status, response.text
    return response.json()


def test_from_a_file_to_its_drivers(shop, site, visit, sales):
    page = visit(site)
    page.goto("/drivers")
    with page.expect_navigation():
        page.get_by_label("Upload a table").set_input_files(sales)
    for label, column in (("Outcome", "returned"), ("Compare within", "kind")):
        with page.expect_navigation():
            page.get_by_label(label).select_option(column)
    page.reload()

    best = shop.photos.drivers("sales_2026", "returned", "kind")[0]
    first = page.locator(".effect").first
    expect(first.locator("strong")).to_have_text("striped")
    expect(first).to_contain_text(f"{100 * best.low:+.1f} to {100 * best.high:+.1f}")
    expect(first.locator("img")).to_have_count(5)
    expect(page.locator(".effect.found")).to_have_count(1)


def test_an_upload_replaces_only_the_imported_table_that_it_names(shop, site, sales):
    rows = upload(site, sales)["rows"]
    assert "exists" in upload(site, sales, 409)["detail"]
    for _ in range(2):
        upload(site, sales, replace="sales_2026")
    assert shop.service.sql("SELECT count(*) FROM sales_2026")[0].count == rows

    shop.service.sql("CREATE TABLE orders AS SELECT 1 AS kept")
    upload(site, sales, 409, replace="orders")
    assert shop.service.sql("TABLE orders")[0].kept == 1
    upload(site, sales, 400, name="../sales.csv")


def test_names_are_identifiers_of_the_users_own_tables(shop, site, sales):
    upload(site, sales)
    shop.service.sql(
        'CREATE VIEW "a; <b>" AS SELECT sku, returned AS "x"") --", kind AS "1%" FROM sales_2026'
    )
    asked = {"table": "a; <b>", "outcome": 'x") --', "within": "1%"}
    assert site.json("/drivers", **asked)["effects"][0]["concept"] == "striped"
    assert "<b>" not in site.get("/drivers", **asked).text
    assert [table["name"] for table in site.json("/tables")] == ["a; <b>", "sales_2026"]
    for wrong in ({"table": "cl_store.images"}, {"table": "pg_authid"}, {"within": "1)--"}):
        site.get("/api/drivers", 404, **asked | wrong)
    site.get("/api/drivers", 400, **asked | {"outcome": "sku"})
