"""What the demo shop sells."""

from random import Random
from typing import NamedTuple

# Items that suit the same customer stand next to each other. The last one is used up and refilled.
THEMES = {
    "Coffee": "Hand Grinder, Pour-Over Dripper, Gooseneck Kettle, Brewing Scale, French Press, "
    "Travel Mug, Moka Pot, Milk Frother, Espresso Cups, Tamper, Knock Box, House Blend Beans",
    "Baking": "Proofing Basket, Dough Scraper, Bread Lame, Loaf Tin, Rolling Pin, Tart Ring, "
    "Cooling Rack, Cake Tin, Piping Set, Offset Spatula, Cookie Cutters, Stoneground Flour",
    "Tea": "Glass Teapot, Tea Strainer, Tea Caddy, Tea Timer, Iron Teapot, Bamboo Tray, "
    "Matcha Whisk, Matcha Bowl, Tea Scoop, Cold Brew Bottle, Honey Dipper, Sencha Leaves",
    "Yoga": "Cork Mat, Cork Blocks, Cotton Strap, Mat Bag, Bolster, Wool Blanket, "
    "Eye Pillow, Meditation Cushion, Singing Bowl, Foam Roller, Massage Ball, Mat Spray",
    "Running": "Trail Socks, Running Cap, Hydration Vest, Soft Flask, Reflective Band, Torch, "
    "Running Gloves, Wind Jacket, Phone Belt, Pulse Strap, Calf Sleeves, Energy Gels",
    "Cycling": "Helmet, Bike Lights, Brass Bell, U-Lock, Pannier, Mudguards, "
    "Mini Pump, Tyre Levers, Patch Kit, Multi-Tool, Saddle Bag, Chain Oil",
    "Camping": "Two-Person Tent, Sleeping Bag, Sleeping Pad, Camp Pillow, Lantern, Headlamp, "
    "Compass, Water Filter, Enamel Plates, Cook Pot, Pocket Stove, Gas Canister",
    "Grilling": "Chimney Starter, Grill Tongs, Heat Gloves, Grill Brush, Burger Press, Skewers, "
    "Basting Brush, Meat Thermometer, Smoker Box, Carving Knife, Oak Board, Lump Charcoal",
    "Gardening": "Trowel, Garden Gloves, Kneeling Pad, Pruning Shears, Jute Twine, Seed Trays, "
    "Herb Seeds, Plant Labels, Clay Pots, Watering Can, Plant Mister, Plant Food",
    "Painting": "Watercolour Pans, Sable Brushes, Mixing Palette, Masking Tape, Table Easel, "
    "Canvas Panels, Acrylic Tubes, Palette Knife, Charcoal Sticks, Pencil Tin, Eraser, Sketch Pad",
    "Skincare": "Face Cloths, Gentle Cleanser, Rose Toner, Vitamin Serum, Eye Cream, Clay Mask, "
    "Jade Roller, Body Brush, Bath Salts, Hand Balm, Lip Balm, Daily Moisturiser",
    "Dog Care": "Leather Collar, Name Tag, Long Lead, Harness, Treat Pouch, Rope Toy, "
    "Fetch Ball, Grooming Brush, Paw Towel, Dog Bed, Steel Bowl, Salmon Treats",
}
_BUNDLE_NAMES = (
    "Starter Kit",
    "Essentials",
    "Everyday Set",
    "Weekend Box",
    "Gift Box",
    "Classic Set",
    "Favourites",
    "Deluxe Kit",
    "Pro Kit",
    "Refill Pack",
)
_SOLD_OUT = "cycling-pannier"
_REFILL_DAYS = 30.0
_BUNDLE_SIZE = 3
_BUNDLE_DISCOUNT = 0.15


class Product(NamedTuple):
    """An item or, if it has items, a bundle."""

    id: str
    title: str
    tags: tuple[str, ...]  # the theme comes first
    price: float
    items: tuple[str, ...] = ()
    repeat_after_days: float | None = None
    available: bool = True


class Shelf(NamedTuple):
    """One theme's products. The bundle at each place holds the items from that place on."""

    items: list[Product]
    bundles: list[Product]


def stock_shelves(random: Random) -> list[Shelf]:
    shelves = []
    for theme, titles in THEMES.items():
        items = _items(theme, titles.split(", "), random)
        bundles = [
            _bundle(theme, name, items[place : place + _BUNDLE_SIZE])
            for place, name in enumerate(_BUNDLE_NAMES)
        ]
        shelves.append(Shelf(items, bundles))
    return shelves


def _items(theme: str, titles: list[str], random: Random) -> list[Product]:
    return [
        Product(
            id=_slug(f"{theme} {title}"),
            title=title,
            tags=(_slug(theme),),
            price=random.randint(6, 45) + 0.5,
            repeat_after_days=_REFILL_DAYS if title == titles[-1] else None,
            available=_slug(f"{theme} {title}") != _SOLD_OUT,
        )
        for title in titles
    ]


def _bundle(theme: str, name: str, items: list[Product]) -> Product:
    return Product(
        id=_slug(f"{theme} {name}"),
        title=f"{theme} {name}",
        tags=(_slug(theme), *(tag for tag in ("starter", "gift", "refill") if tag in name.lower())),
        price=round(sum(item.price for item in items) * (1 - _BUNDLE_DISCOUNT), 2),
        items=tuple(item.id for item in items),
        repeat_after_days=items[-1].repeat_after_days,
    )


def _slug(title: str) -> str:
    return title.lower().replace(" ", "-")
