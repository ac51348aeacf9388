"""Exports of shops, data sets and labelling tools, read with no options."""

import io
import json
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from cl_service.errors import UserError
from cl_service.vision.files import read_file
from tests.sources.reading import column, read, write

SHOP = "https://shop.example/"


def understood(folder, text, name="export.csv", **options):
    """Each image's key, name, tags and caption, where no row is refused. `@` is the shop's site."""
    source, rows = read(write(folder, text.replace("@", SHOP), name), **options)
    assert source.problems.first == []
    return [(r["key"], r["name"].removeprefix(SHOP), r["tags"], r["caption"]) for r in rows]


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    "header",
    [
        "Handle,Title,Body (HTML),Product Category,Tags,Variant SKU,Image Src,Variant Image",
        "URL handle,Title,Description,Product category,Tags,SKU,Product image URL,"
        "Variant image URL",
    ],
)
def test_shopify(tmp_path, header):
    text = f"""{header}
tote,,,,,T-L,@side.jpg?v=2,
tote,Red Tote,<p>Roomy &amp; light.</p><br>Cotton,"Bags > Totes, Shoppers",red,T-S,@front.jpg,
tote,,,,,T-XL,,
cap,Cap,,Uncategorized,"wool, grey",C-1,,@cap.jpg
"""
    tote = (["red", "bags", "totes, shoppers"], "Red Tote\nRoomy & light.\nCotton")
    assert understood(tmp_path, text) == [
        ("tote", "side.jpg?v=2", *tote),
        ("tote", "front.jpg", *tote),
        ("cap", "cap.jpg", ["wool", "grey"], "Cap"),
    ]
    assert [row[0] for row in understood(tmp_path, text, key=header.split(",")[5])] == [
        *("T-L", "T-S", "C-1")
    ]


def test_woocommerce(tmp_path):
    text = r"""ID,Type,SKU,Name,Short description,Categories,Tags,Images,Parent
1,variable,TEE,Tee,Soft.\nLight.,"Tops > Tees, Odds\, ends &amp; more",cotton,"@a.jpg, @b.jpg",
2,variable,,Cap,,Hats,,@cap.jpg,
3,variation,TEE-R,Tee - Red,,,,@red.jpg,TEE
4,variation,TEE-B,Tee - Blue,,,,,TEE
5,variation,CAP-G,Cap - Grey,,,,@grey.jpg,id:2
"""
    tee = (["cotton", "tops", "tees", "odds, ends & more"], "Tee\nSoft.\nLight.")
    assert understood(tmp_path, text) == [
        ("TEE", "a.jpg", *tee),
        ("TEE", "b.jpg", *tee),
        ("2", "cap.jpg", ["hats"], "Cap"),
        ("TEE", "red.jpg", *tee),
        ("2", "grey.jpg", ["hats"], "Cap"),
    ]
    assert column(tmp_path / "export.csv", "attributes")[3]["SKU"] == "TEE-R"


def test_etsy(tmp_path):
    text = """TITLE,DESCRIPTION,PRICE,TAGS,IMAGE1,IMAGE2,SKU
Mum&#39;s Bowl,,9,"soup_bowl,clay",@a.jpg,@b.jpg,
Vest,,9,vest,@c.jpg,,"V-S,V-M"
Peg,,9,oak,@d.jpg,,P-1
"""
    assert [row[:3] for row in understood(tmp_path, text)] == [
        ("Mum's Bowl", "a.jpg", ["soup bowl", "clay"]),
        ("Mum's Bowl", "b.jpg", ["soup bowl", "clay"]),
        ("Vest", "c.jpg", ["vest"]),
        ("P-1", "d.jpg", ["oak"]),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "item-name\titem-description\tseller-sku\timage-url\tproduct-id\n"
        "Tee\tSoft.\tT-1\t@a.jpg\t4000000000011",
        "TemplateType=fptcustom\tVersion=2021\n"
        "Seller SKU\tProduct Name\tProduct Description\tMain Image URL\tOther Image URL1\n"
        "item_sku\titem_name\tproduct_description\tmain_image_url\tother_image_url1\n"
        "T-0\tTee\t\t\t\nT-1\tTee\tSoft.\t@a.jpg\t",
    ],
    ids=["report", "template"],
)
def test_amazon(tmp_path, text):
    assert understood(tmp_path, text, "listings.txt") == [("T-1", "a.jpg", [], "Tee\nSoft.")]


def test_merchant_feeds(tmp_path):
    table = "id\ttitle\tlink\timage_link\tadditional_image_link\tproduct_type\t"
    table += "google_product_category\n7\tTee\t@p/7\t@a.jpg\t@b,@w_9,h_9/c.jpg\tTops>Tees\t212"
    feed = """<rss xmlns:g="http://base.google.com/ns/1.0"><channel><title>Shop</title><item>
        <g:id>7</g:id><title>Tee</title><link>@p/7</link><g:image_link>@a.jpg</g:image_link>
        <g:additional_image_link>@b</g:additional_image_link>
        <g:additional_image_link>@w_9,h_9/c.jpg</g:additional_image_link>
        <g:product_type>Tops &gt; Tees</g:product_type></item></channel></rss>"""
    expected = [("7", name, ["tops", "tees"], "Tee") for name in ("a.jpg", "b", "w_9,h_9/c.jpg")]
    assert understood(tmp_path, table, "feed.tsv") == expected
    assert understood(tmp_path, feed, "feed.xml") == expected
    with pytest.raises(UserError, match="other XML is not supported"):
        understood(tmp_path, "<annotation/>", "other.xml")


@pytest.mark.parametrize(
    "text",
    [
        "photo_id,photo_url,photo_image_url,ai_description\nk,@photos/k,@a,A boat",
        "ImageID,OriginalURL,OriginalLandingURL,Title,Thumbnail300KURL\nk,@a,@p,A boat,@z.jpg",
        "id,url,cover_image,title\nk,@products/boat,@a,A boat",
        "id,image_url,title\nk,@a,A boat",
        "id,name,Bild\nk,A boat,@a.jpg",
        "id,url,src,title\nk,@boat,@a.jpg,A boat",
    ],
)
def test_values_show_which_column_is_the_image(tmp_path, text):
    [(key, name, _, caption)] = understood(tmp_path, text)
    assert (key, name.removesuffix(".jpg"), caption) == ("k", "a", "A boat")


def test_web_pages_are_no_images(tmp_path):
    assert understood(tmp_path, "image_url\n@products/7")[0][1] == "products/7"
    with pytest.raises(UserError, match="no column of image files"):
        understood(tmp_path, "url,title\n@boat.html,A boat")
    with pytest.raises(UserError, match="--image: front, back"):
        understood(tmp_path, "front,back\n@a.jpg,@b.jpg")


@pytest.mark.parametrize(
    "cell",
    [
        "a.jpg,b c.png",
        "a.jpg | b c.png",
        "a.jpg\nb c.png",
        "['a.jpg', 'b c.png']",
        "{a.jpg;b c.png}",
    ],
)
def test_several_pictures_in_a_cell(tmp_path, cell):
    rows = understood(tmp_path, f'sku,images\n1,"{cell}"\n2,"Paris, France.jpg"')
    assert [row[:2] for row in rows] == [
        ("1", "a.jpg"),
        ("1", "b c.png"),
        ("2", "Paris, France.jpg"),
    ]


def test_an_address_is_split_only_before_another(tmp_path):
    rows = understood(tmp_path, 'image\n"@a.jpg;w=9,h=9 | @b.jpg,"')
    assert [row[1] for row in rows] == ["a.jpg;w=9,h=9", "b.jpg"]


def test_a_bad_row_with_several_photos_is_reported_once(tmp_path):
    source, _ = read(write(tmp_path, "sku,image 1,image 2\n,a.jpg,b.jpg\n1,c.jpg,"))
    assert source.problems.first == [("line 2", "the row has no key")]


def test_s3_addresses_stay_addresses(tmp_path):
    assert column(write(tmp_path, "image\ns3://bucket/a b.jpg"), "path") == ["s3://bucket/a b.jpg"]


@pytest.mark.parametrize("header", ["id,label", "image_name,class", "photo_no,category"])
@pytest.mark.parametrize("folder", ["", "images/", "train_images/", "images/train/"])
def test_ids_without_an_extension(tmp_path, header, folder):
    touch(tmp_path, f"{folder}1.jpg", f"{folder}2.5.PNG", "test/1.jpg")
    rows = read(write(tmp_path, f"{header}\n1,hat\n2.5,boot", "train.csv"))[1]
    assert [(row["key"], row["path"], row["tags"]) for row in rows] == [
        ("1", f"{tmp_path}/{folder}1.jpg", ["hat"]),
        ("2.5", f"{tmp_path}/{folder}2.5.PNG", ["boot"]),
    ]


def test_tags_with_only_spaces_between_them(tmp_path):
    words = ["clear", "haze", "river", "road", "farm"]
    cells = [f"{a} {b}" for a in words for b in words if a != b]
    path = write(tmp_path, "image,tags\n" + "".join(f"a.jpg,{cell}\n" for cell in cells))
    assert column(path, "tags")[0] == ["clear", "haze"]
    source, rows = read(write(tmp_path, "image,tags\na.jpg,red wine\nb.jpg,white wine"))
    assert rows[0]["tags"] == ["red wine"]
    assert "--tag-separator space" in source.manifests[0].notes[0]


@pytest.mark.parametrize(("yes", "no"), [("1", "-1"), ("1.0", "0.0"), ("TRUE", "FALSE"), ("x", "")])
@pytest.mark.parametrize("first", ["image_id", ""])
def test_one_hot_columns(tmp_path, yes, no, first):
    text = f"{first},Straw_Hat,Scarf,age\na.jpg,{yes},{no},31\nb.jpg,{yes},{yes},45"
    assert [row[2] for row in understood(tmp_path, text)] == [["straw hat"], ["straw hat", "scarf"]]
    assert [row[2] for row in understood(tmp_path, text, tags=("scarf",))] == [[], ["scarf"]]


def test_flags_beside_labels_are_no_tags(tmp_path):
    assert understood(tmp_path, "image,title,new,sale\na.jpg,Tee,1,1")[0][2] == []
    assert understood(tmp_path, "image,label\na.jpg,1")[0][2] == ["1"]


def test_label_studio(tmp_path):
    box = {"x": 1.5, "width": 30, "rectanglelabels": ["Dog"]}
    results = [
        {"id": "r1", "type": "rectanglelabels", "value": box},
        {"id": "r2", "type": "choices", "value": {"choices": ["Grass"]}},
        {"from_id": "r1", "to_id": "r2", "type": "relation"},
    ]
    full = {"id": 1, "annotations": [{"id": 5, "result": results}], "data": {"image": "a.jpg"}}
    labels = [box, {"choices": ["Grass"]}]
    cell = json.dumps(labels).replace('"', '""')
    for name, text in {
        "full.json": json.dumps([full]),
        "short.json": json.dumps([{"id": 1, "image": "a.jpg", "label": labels}]),
        "short.csv": f'id,image,label\n1,a.jpg,"{cell}"',
    }.items():
        assert understood(tmp_path, text, name) == [("1", "a.jpg", ["dog", "grass"], None)]


def test_a_hugging_face_folder_with_splits(tmp_path):
    touch(tmp_path, "train/1.jpg", "validation/1.jpg", "test/1.jpg")
    write(tmp_path, "file_name,id,text,size\n1.jpg,1,A hat,3", "train/metadata.csv")
    write(
        tmp_path, '{"file_name": "1.jpg", "id": 1, "text": "A boot"}', "validation/metadata.jsonl"
    )
    assert [(r["key"], r["path"], r["tags"], r["caption"]) for r in read(tmp_path)[1]] == [
        ("train/1.jpg", f"{tmp_path}/train/1.jpg", [], "A hat"),
        ("validation/1.jpg", f"{tmp_path}/validation/1.jpg", [], "A boot"),
        ("test/1.jpg", f"{tmp_path}/test/1.jpg", [], None),
    ]


def picture_table(names):
    def png(shade):
        Image.new("L", (8, 8), shade).save(file := io.BytesIO(), "PNG")
        return file.getvalue()

    label = {"_type": "ClassLabel", "names": ["hat", "boot"]}
    features = {"image": {"_type": "Image"}, "label": label, "tags": {"feature": label}}
    return pa.table(
        {
            "image": [{"bytes": png(n), "path": name} for n, name in enumerate(names)],
            "label": [n % 3 - 1 for n in range(len(names))],
            "tags": [[0] * (n == 2) for n in range(len(names))],
        },
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )


def test_pictures_inside_parquet(tmp_path):
    table = picture_table([f"{n}.png" for n in range(250)])
    pq.write_table(table, tmp_path / "train.parquet", row_group_size=100)
    rows = read(tmp_path / "train.parquet")[1]
    assert [(row["key"], row["tags"]) for row in rows[:3]] == [
        ("0.png", []),
        ("1.png", ["hat"]),
        ("2.png", ["boot", "hat"]),
    ]
    for n in (0, 249, 99, 100, 170, 3):
        assert read_file(rows[n]["path"]) == table["image"][n]["bytes"].as_py()
    pq.write_table(table[:2], tmp_path / "train.parquet")
    with pytest.raises(UserError, match="no picture any more"):
        read_file(rows[3]["path"])


def test_a_folder_of_parquet_shards_whose_names_repeat(tmp_path):
    (tmp_path / "data").mkdir()
    pq.write_table(picture_table(["1.png", "1.png"]), tmp_path / "data/test.parquet")
    pq.write_table(picture_table(["1.png"]), tmp_path / "data/train.parquet")
    assert column(tmp_path, "key") == [
        *("data/test.parquet/row 1", "data/test.parquet/row 2", "data/train.parquet/1.png")
    ]


def test_attributes_are_typed_by_column_as_in_an_import(tmp_path):
    text = "image;price;units;zip;taken_at\na.jpg;1.299;N/A;98765;45384.5\n"
    rows = read(write(tmp_path, text + "a.jpg;7;1;98765;\n" * 80_000 + "b.jpg;59,90;2;01234;"))[1]
    assert rows[0]["attributes"] == {"price": 1299, "zip": "98765"}
    assert rows[-1]["attributes"] == {"price": 59.9, "units": 2, "zip": "01234"}
    assert rows[0]["taken_at"] == datetime(2024, 4, 2, 12)
