"""Every colour of the app, as sRGB from 0 to 1."""

Colour = tuple[float, float, float]


def _rgb(code: int) -> Colour:
    return (code >> 16) / 255, (code >> 8 & 255) / 255, (code & 255) / 255


# Panels
BAR = _rgb(0x14171D)
PANEL = _rgb(0x1B1F27)
FIELD = _rgb(0x272C37)
HOVERED = _rgb(0x343B4A)
LINE = _rgb(0x3A4252)
TEXT = _rgb(0xE4E8EF)
MUTED = _rgb(0x939DAF)

# Meanings. Invalid things also carry a cross, so that colour is never the only sign.
ACCENT = _rgb(0x55A9F7)
ACCENT_MID = _rgb(0x3679BE)
ACCENT_DARK = _rgb(0x24507E)
CHANGED = SELECTED = _rgb(0xF7B84B)
GOOD = _rgb(0x5BCFA0)
BAD = _rgb(0xFF6B6B)
BAD_DARK = _rgb(0x54262C)

# Scene
SKY = _rgb(0x0D0F13)
TILE = _rgb(0x161A21)  # the floor of a hall
GRASS = _rgb(0x17241F)
VERGE, VERGE_INVALID = _rgb(0x223A2D), _rgb(0x3B1D22)
TILE_INVALID = _rgb(0x2E181C)
TILE_FAILED, TILE_DISPUTED = _rgb(0x2A2019), _rgb(0x201E30)
ROAD = _rgb(0x464C57)
ROAD_INVALID = _rgb(0x62353B)
ROAD_AFAR = _rgb(0xB4BECB)  # asphalt and edge lines, too far away to be told apart
EDGE_LINE = _rgb(0xDDE2EA)
KERBS = _rgb(0xB8433F), _rgb(0xD9DCE1)
ROUTE = _rgb(0x4373AB)
CONTOUR = _rgb(0xA3C9F2)
TYRE, CARBON = _rgb(0x121418), _rgb(0x2A2E36)
PAINT = _rgb(0xF4F7FB)
PINNED = _rgb(0xF08FD0)
METRIC = tuple(map(_rgb, (0x4B3A8F, 0x34699A, 0x21918C, 0x5EC962, 0xF0E442)))  # low to high
PACE = tuple(map(_rgb, (0xFF3D6E, 0xFF8A2A, 0xFFE14D, 0x5BE39A, 0x3CC8FF)))  # slow to fast
PHANTOM = _rgb(0xCDB8FF)  # the vehicle that runs the racing line
GHOSTS = tuple(map(_rgb, (0xFFD83B, 0x56D4F0, 0xF4F7FB, 0xF08FD0, 0x9D8CFF, 0x8FE388)))  # by group
OUTCOMES = GOOD, _rgb(0xB49CFF), _rgb(0xFF8552)  # no policy fails, one of two, all
WALL = _rgb(0xC5CCD8)
WINDOW, RAY = _rgb(0x56D4F0), _rgb(0x4FA8C4)
ERRORS = tuple(map(_rgb, (0x14171D, 0x5A2A86, 0xD9486B, 0xFFB347, 0xFFF6C8)))  # none to most
AXES = (_rgb(0xF4F7FB), _rgb(0xFF5CD0), _rgb(0x56D4F0))  # forward, left, up
SIGNED = tuple(map(_rgb, (0x3A1F12, 0x9A4A16, 0xE8DCCB, 0x4C93D6, 0x173A70)))  # below 0 to above
BENDS = tuple(map(_rgb, (0xFF8A2A, 0x9A6440, 0x3A4252, 0x3F7FBF, 0x7FD0FF)))  # right to left
HEIGHTS = (_rgb(0x2F4B8C), _rgb(0x2E86A8), _rgb(0x45AE8C), _rgb(0xB9C75C))  # low to high
OBSTACLE, SCENERY = _rgb(0xC79BF2), _rgb(0x8FB59A)
SOLID = _rgb(0xC4CBD8)
LOCKED = _rgb(0x9D8CFF)
CONE = _rgb(0xFF8A3D)
CLASSES = (  # unknown, ground, road, barrier, left and right cone, gate, obstacle, vehicle
    *map(_rgb, (0x7C6F64, 0x3E7A4C, 0x5A6072, 0xC4CBD8, 0x4C93F6, 0xFFD83B, 0xFF8A3D)),
    *map(_rgb, (0xC79BF2, 0xFF4F87)),
)
# By an agent's number in its race. Red means a collision, and gates' numbers are white.
_LIVERIES = (
    *GHOSTS[:2],
    *GHOSTS[3:],
    *map(_rgb, (0xFFA14D, 0x5B8DFF, 0x2FC9A5, 0xC9A27A, 0xD65CE0, 0x6FA83A)),
    *map(_rgb, (0xB5D3F5, 0xFFC4B0, 0x7C9AA8, 0xC2F5DD, 0xB5739D)),
)


def livery(agent: int) -> Colour:
    """Sixteen differ, and no other ever has that of number 0, who is the user."""
    return _LIVERIES[agent and 1 + (agent - 1) % (len(_LIVERIES) - 1)]
