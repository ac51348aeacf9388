"""What the columns are called in the files that shops, data sets and labelling tools write.

Names are plain ones (see `grid.plain_name`), in order of preference, and match with a number too.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    name: str = ""
    signs: str = ""
    """The columns that such a file always has. `a|b` is either of the two."""
    key: str = ""
    spare_key: str = ""
    """The key of a row whose own is blank."""
    image: str = ""
    tags: str = ""
    caption: str = ""
    taken_at: str = ""
    embedding: str = ""
    parent: str = ""
    """The column that names the product of a variant, by its key or its spare key."""
    shop: bool = False
    """Whether descriptions are HTML, and a row needs no photo."""
    edits: tuple[tuple[str, str, str], ...] = ()
    """Columns, and a pattern to replace in their cells."""


# These hold for any file, and for the roles on which its layout is silent.
USUAL = Layout(
    key="key sku id imageid productid itemid assetid photoid",
    image="image path file filename filepath imagepath imagefile imagefilename imagename "
    "img imgpath photo picture sourcefile imageurl imagelink imagesrc images url",
    tags="tags keywords tag keyword labels label hashtags",
    caption="caption captions title description alttext sentences",
    taken_at="takenat datetaken datetimeoriginal capturedate capturedat",
    embedding="embedding embeddings",
)
# And these where no column has a usual name.
VAGUE = Layout(
    tags="class classes classname category categories choice finelabel",
    caption="text comment prompt productname producttitle productdisplayname itemname "
    "productdescription",
)

# Google's and Shopify's taxonomies have commas inside a level, and may be given by number.
_TAXONOMY = "productcategory googleproductcategory"
_PATHS = (
    (_TAXONOMY, ",", r"\\,"),
    (_TAXONOMY, r"^\d+$|^gid:.*", ""),
    (f"{_TAXONOMY} producttype categories", "&gt;|>", " > "),
    (f"{_TAXONOMY} categories", r"^Uncategori[sz]ed\b", ""),
)

LAYOUTS = (
    Layout(
        "a Shopify export",
        "handle|urlhandle imagesrc|productimageurl",
        key="handle urlhandle",
        image="imagesrc productimageurl variantimage variantimageurl",
        tags="productcategory",
        caption="title bodyhtml description",
        parent="handle urlhandle",
        shop=True,
        edits=_PATHS,
    ),
    Layout(
        "a WooCommerce export",
        "id|sku name images shortdescription|regularprice|categories|parent",
        spare_key="id",
        image="images",
        tags="categories",
        caption="name shortdescription description",
        parent="parent",
        shop=True,
        edits=(*_PATHS, ("parent", "^id:", ""), ("shortdescription description", r"\\n", "\n")),
    ),
    Layout(
        "an Etsy export",
        "title description price tags image1",
        spare_key="title",
        caption="title description",
        shop=True,
        # A listing with variants has a list of SKUs, which would join to nothing.
        edits=(("sku", "(?s).*,.*", ""), ("tags materials", "_", " ")),
    ),
    Layout(
        "Amazon listings",
        "sellersku|itemsku",
        key="sellersku itemsku",
        image="imageurl mainimageurl otherimageurl",
        tags="itemtype itemtypekeyword",
        caption="itemname productname itemdescription productdescription bulletpoint",
        shop=True,
        edits=(("itemtype itemtypekeyword", "-", " "),),
    ),
    Layout(
        "a Google Merchant feed",
        "id imagelink",
        image="imagelink additionalimagelink lifestyleimagelink",
        tags="producttype googleproductcategory",
        caption="title description",
        shop=True,
        edits=_PATHS,
    ),
    Layout(
        "the Unsplash data set",
        "photoid photoimageurl",
        image="photoimageurl",
        caption="photodescription aidescription",
    ),
    Layout("Open Images", "imageid originalurl", image="originalurl"),
    Layout("a Label Studio export", "id data annotations", image="data", tags="annotations"),
)
