"""The codes and colours of `labels.tif` and `occlusion.tif`."""

from enum import IntEnum


class Label(IntEnum):
    VOID = 0
    WALL = 1
    WINDOW = 2
    DOOR = 3
    BALCONY = 4
    SHOP = 5
    ROOF = 6
    SKY = 7
    CHIMNEY = 8
    VEGETATION = 9
    OBSTACLE = 10
    BACKGROUND = 11
    BLIND = 12


def label_named(name: str) -> Label:
    """Return the label of a user's class name, or VOID for one that is no known opening."""
    return Label[name.upper()] if name.lower() in ("window", "door", "shop") else Label.VOID


#: The classes that have a score, in the order of score bands. Up to chimney, band = code.
SCORED = (*map(Label, range(Label.WALL, Label.CHIMNEY + 1)), Label.BACKGROUND)
WALL, WINDOW, DOOR, BALCONY, SHOP, ROOF, SKY, CHIMNEY, BACKGROUND = range(len(SCORED))

#: The codes of `occlusion.tif`: visible, or what stands in front.
OCCLUSION_KINDS = (Label.VOID, Label.VEGETATION, Label.OBSTACLE)

COLOURS = {
    Label.VOID: (0, 0, 0),
    Label.WALL: (236, 222, 178),
    Label.WINDOW: (0, 114, 230),
    Label.DOOR: (230, 85, 13),
    Label.BALCONY: (148, 82, 190),
    Label.SHOP: (0, 178, 160),
    Label.ROOF: (160, 72, 60),
    Label.SKY: (200, 230, 250),
    Label.CHIMNEY: (96, 64, 52),
    Label.VEGETATION: (60, 160, 50),
    Label.OBSTACLE: (240, 190, 0),
    Label.BACKGROUND: (170, 170, 170),
    Label.BLIND: (120, 150, 190),
}
INFERRED = (255, 214, 0)
