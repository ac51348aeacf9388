"""Everyday English words, by what they say of a picture. Nouns are in the singular."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COLOURS = _words(
    """
    aqua azure beige black blond blonde blue bronze brown burgundy charcoal colorful colourful
    crimson cyan dark ecru fuchsia gold golden gray green grey indigo ivory khaki lilac magenta
    maroon mauve monochrome multicolor multicolored multicolour multicoloured navy ochre off-white
    orange pastel pink purple red scarlet sepia silver tan taupe teal turquoise violet white yellow
    """
)
# Things that also give their name to a colour.
COLOURED_THINGS = _words(
    """
    amber apricot cherry chocolate coffee coral cream emerald lavender lemon lime mint mustard nude
    olive peach plum rose ruby rust sage salmon wine
    """
)
# What can stand before a colour and make another one, as in `sky blue`.
SHADES = COLOURED_THINGS | _words(
    """
    baby bottle bright charcoal dark deep electric forest golden hot light midnight navy neon off
    pale pastel powder royal sea sky slate steel teal turquoise
    """
)
PATTERNS = _words(
    """
    abstract argyle batik camo camouflage check checker checkered chevron dot embroidered embroidery
    floral flowered geometric gingham graphic herringbone houndstooth ikat melange ombre paisley
    pattern pinstripe plaid plain polka polka-dot print solid speckled spot stripe stripy tartan
    tie-dye zigzag
    """
)
MATERIALS = _words(
    """
    acrylic aluminum bamboo brass brick canvas cardboard cashmere cement ceramic chambray chiffon
    chrome clay concrete copper corduroy cotton crepe crochet denim fabric felt flannel fleece fur
    georgette granite hemp iron jute knit lace latex leather linen lycra marble mesh metal metallic
    nylon oak organza paper plastic plywood polyester porcelain pvc rattan rayon rubber satin sequin
    silicone silk spandex steel stone suede synthetic teak terracotta tulle tweed twill velvet vinyl
    viscose wicker wood wooden wool woolen woven
    """
)
# Places, landscapes, weather and times of day.
SCENES = _words(
    """
    airport alley arctic arena autumn backyard bakery bathroom bay bazaar beach bedroom
    body-of-water cafe cafeteria campsite campus canal canyon carnival cave cemetery city cityscape
    classroom cliff coast coastline concert countryside court courtyard creek dawn daytime desert
    downtown dune dusk evening factory fall farm festival field fog forest garage garden glacier gym
    hallway harbor highway hill hillside indoor indoors interior intersection island jungle kitchen
    lagoon lake landscape lawn library lobby mall marina market marsh meadow mist morning mountain
    mountainside mountaintop museum night nighttime ocean office orchard outdoor outdoors outside
    parade park party pasture path patio playground plaza pond pool prairie racetrack rain
    rainforest rapid reef restaurant rink river riverbank road room runway savanna sea seascape
    seaside shop shore shoreline sidewalk skatepark sky skyline slope spring stadium stage station
    store storm stream street studio subway summer sunrise sunset swamp town trail tundra twilight
    underwater valley village vineyard warehouse waterfall wedding wilderness winter woodland woods
    workshop yard zoo
    """
)
SPORTS = _words(
    """
    aerobics archery athletics badminton ballet baseball basketball cricket football golf gymnastics
    hockey judo karate lacrosse motocross rodeo rugby soccer softball sport tennis volleyball yoga
    """
)
# Sizes, ages, styles, positions and the like: nothing that one could point at.
QUALITIES = _words(
    """
    african air american antique april area asian august back background beautiful big bottom bright
    casual cheap classic clean clearance close close-up closeup cool corner custom cute day december
    different dirty distance double dry edge elderly elegant empty end european fancy fashion
    february foreground formal front full funny giant good great handmade happy heavy high holiday
    huge indian january july june large left light little long lot low medium midair middle modern
    narrow new nice november october old older open personalized premium pretty ready retro right
    round sale september shallow short side simple slim small smaller soft style sunny tall tiny
    unisex vacation vintage wet wide young younger
    """
)
# Well-known places and makers that the dictionary lacks, or also has in lower case.
PROPER_NAMES = _words(
    """
    berlin brazil canon chile china dubai facebook flickr fuji fujifilm google gopro holland
    instagram ipad iphone japan leica london morocco nikon nyc olympus panasonic pentax samsung sony
    uk usa vegas york
    """
)
PREPOSITIONS = _words(
    """
    about above across after against along alongside amid amidst among around at atop before behind
    below beneath beside between by down during for from in inside into near nearby next of off on
    onto out over past through to toward towards under underneath up with without
    """
)
# They mean something only after another word: `red-haired`.
SUFFIXES = _words("colored coloured eyed haired legged shaped shirted sized skinned")
# Whom a product is for, and the word that says so before a noun.
AUDIENCES = {
    spelling: possessive
    for plural, possessive in {
        "men": "men's",
        "women": "women's",
        "children": "children's",
        "boys": "boys'",
        "girls": "girls'",
        "kids": "kids'",
        "ladies": "ladies'",
    }.items()
    for spelling in (plural, plural.removesuffix("s") + "s", plural.removesuffix("s") + "'s")
} | {"unisex": "unisex"}

# Nouns whose form in -ed only says that a thing has them. Unlike `dress` and `dressed`, or `park`
# and `parked`, the two mean the same in a picture.
ADJECTIVES_OF_NOUNS = {
    **{
        noun: noun + ("d" if noun.endswith("e") else "ed")
        for noun in _words(
            """
            bead beard belt check checker collar cuff flare freckle frill fringe hood
            multicolor pattern pinstripe pleat print quilt ruffle sequin sleeve stripe tassel tattoo
            texture wrinkle
            """
        )
    },
    **{noun: noun + noun[-1] + "ed" for noun in _words("dot knit rib spot stud")},
}
# British spellings with their American ones. They are replaced inside longer words too.
AMERICAN = {
    **{
        word: word.replace("our", "or")
        for word in _words(
            "armour colour favour flavour glamour harbour honour humour labour neighbour parlour"
        )
    },
    **{word: word[:-2] + "er" for word in _words("centre fibre litre metre theatre")},
    "aeroplane": "airplane",
    "aluminium": "aluminum",
    "analogue": "analog",
    "barbeque": "barbecue",
    "blonde": "blond",
    "catalogue": "catalog",
    "chequer": "checker",
    "doughnut": "donut",
    "grey": "gray",
    "jewellery": "jewelry",
    "moustache": "mustache",
    "omelette": "omelet",
    "personalised": "personalized",
    "plough": "plow",
    "pyjama": "pajama",
    "racquet": "racket",
    "tyre": "tire",
    "woollen": "woolen",
    "yoghurt": "yogurt",
}
