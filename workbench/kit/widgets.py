"""Small widgets in the app's style. Text is never read as a format or as an ImGui label."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit.command import Command
from workbench.model.viewing.camera import Rect
from workbench.palette import Colour
from workbench.theme import em, font, packed, rgba

places: dict[str, Rect] = {}
"""Where each named widget was drawn in the last frame, for whatever drives the window."""

_GREYED: Colour = (0.42, 0.45, 0.52)
_drafts: dict[int, str] = {}


def mark(name: str) -> None:
    """Records the place of the widget just drawn."""
    low, size = imgui.get_item_rect_min(), imgui.get_item_rect_size()
    places[name] = Rect(low.x, low.y, size.x, size.y)


@contextmanager
def coloured(**colours: imgui.ImVec4) -> Iterator[None]:
    """Overrides style colours, by their names in `imgui.Col_`."""
    for name, colour in colours.items():
        imgui.push_style_color(getattr(imgui.Col_, name), colour)
    try:
        yield
    finally:
        imgui.pop_style_color(len(colours))


def printable(words: str) -> str:
    """A file name need not be valid Unicode, but ImGui's text must be."""
    return words.encode(errors="replace").decode()


def text(
    words: str, colour: Colour = palette.TEXT, *, wrap: bool = False, edge: float = 0.0
) -> None:
    """It wraps at the window's edge, or else at `edge` pixels from its left."""
    imgui.push_text_wrap_pos(edge if wrap else -1.0)
    imgui.push_style_color(imgui.Col_.text, packed(colour))
    imgui.text_unformatted(printable(words))
    imgui.pop_style_color()
    imgui.pop_text_wrap_pos()


def elided(words: str, width: float, *, keep_end: bool = False) -> str:
    """As much of `words` as fits in `width` pixels."""
    words = shown = printable(words)
    keep = len(words)
    while keep > 0 and (needed := imgui.calc_text_size(shown).x) > width:
        keep = max(min(keep - 1, int(keep * width / needed) + 1), 0)
        shown = "…" + words[len(words) - keep :] if keep_end else words[:keep] + "…"
    return shown


def heading(words: str) -> None:
    with font(0.82, bold=True):
        text(words.upper(), palette.MUTED)


def note(icon: str, words: str, colour: Colour) -> None:
    """A wrapped remark beside an icon."""
    with font(0.92):
        text(icon, colour)
        imgui.same_line(0, em(0.45))
        text(words, colour, wrap=True)


def facts(rows: Sequence[tuple[str, str]]) -> None:
    """Names on the left, values on the right."""
    for name, value in rows:
        text(name, palette.MUTED)
        imgui.same_line()
        align_right(imgui.calc_text_size(value).x)
        text(value)


def align_right(width: float) -> None:
    """Moves the cursor so that the next `width` pixels end at the right edge, if they fit."""
    spare = imgui.get_content_region_avail().x - width
    imgui.set_cursor_pos_x(imgui.get_cursor_pos_x() + max(spare, 0))


@contextmanager
def tooltip_box() -> Iterator[None]:
    imgui.push_style_var(imgui.StyleVar_.window_padding, (em(0.7), em(0.55)))
    imgui.begin_tooltip()
    imgui.push_text_wrap_pos(em(24))
    try:
        yield
    finally:
        imgui.pop_text_wrap_pos()
        imgui.end_tooltip()
        imgui.pop_style_var()


def wants_tooltip() -> bool:
    return imgui.is_item_hovered(imgui.HoveredFlags_.for_tooltip) and not imgui.is_any_item_active()


def tooltip(words: str) -> None:
    if words and wants_tooltip():
        with tooltip_box():
            imgui.text_unformatted(printable(words))


def button(
    label: str, name: str, tip: str = "", *, primary: bool = False, flat: bool = False
) -> bool:
    colours = {"button": rgba(palette.FIELD, 0)} if flat else {}
    if primary:
        colours = {"button": rgba(palette.ACCENT_DARK), "button_hovered": rgba(palette.ACCENT_MID)}
    is_icon = len(label) == 1
    with coloured(**colours):
        pressed = imgui.button(f"{label}###{name}", (is_icon * em(2), 0))
    mark(name)
    tooltip(tip)
    return pressed


def command_button(desk: Desk, command: Command, label: str, *, flat: bool = True) -> None:
    imgui.begin_disabled(not command.enabled(desk))
    tip = f"{command.label}  ({command.keys})" if command.keys else command.label
    if button(label, command.label, tip, primary=command.checked(desk), flat=flat):
        command.run(desk)
    imgui.end_disabled()


def field(name: str, shown: str, width: float, hint: str = "", lines: int = 1) -> str | None:
    """A text box. Returns what was typed, once Enter is pressed or the focus leaves."""
    key = imgui.get_id(f"##{name}")
    imgui.set_next_item_width(width)
    flags = imgui.InputTextFlags_.auto_select_all
    draft = _drafts.get(key, shown)
    if lines == 1:
        edited, typed = imgui.input_text_with_hint(f"##{name}", hint, draft, flags)
    else:
        height = imgui.get_frame_height() + (lines - 1) * imgui.get_text_line_height()
        wrapped = imgui.InputTextFlags_.word_wrap | imgui.InputTextFlags_.ctrl_enter_for_new_line
        edited, typed = imgui.input_text_multiline(f"##{name}", draft, (width, height), wrapped)
    mark(name)
    if edited:
        _drafts[key] = typed
    if imgui.is_item_active():
        return None
    draft = _drafts.pop(key, shown)
    return None if draft == shown else draft


@contextmanager
def dropdown(name: str, shown: str, width: float) -> Iterator[bool]:
    """Yields whether the list is open."""
    corner, height = imgui.get_cursor_screen_pos(), imgui.get_frame_height()
    canvas = imgui.get_window_draw_list()
    places[name] = Rect(corner.x, corner.y, width, height)
    imgui.set_next_item_width(width)
    imgui.push_style_var(imgui.StyleVar_.window_padding, (em(0.5), em(0.5)))
    flags = imgui.ComboFlags_.no_arrow_button | imgui.ComboFlags_.height_largest
    is_open = imgui.begin_combo(f"##{name}", elided(shown, width - em(1.8)), flags)
    imgui.pop_style_var()
    if is_open and imgui.is_key_pressed(imgui.Key.escape):
        imgui.close_current_popup()
        # Nothing else sees this press, so a dialog round the list stays open.
        locked = imgui.internal.InputFlagsPrivate_.lock_until_release
        imgui.internal.set_key_owner(imgui.Key.escape, imgui.get_id(name), locked)
    x, y, arm = corner.x + width - em(0.85), corner.y + height / 2, em(0.25)
    chevron = [(x - arm, y - arm / 2), (x, y + arm / 2), (x + arm, y - arm / 2)]
    canvas.add_polyline([imgui.ImVec2(*at) for at in chevron], packed(palette.MUTED), em(0.1), 0)
    try:
        yield is_open
    finally:
        if is_open:
            imgui.end_combo()


def option(
    label: str, name: str, *, selected: bool = False, why_not: str = "", tip: str = ""
) -> bool:
    """One line of a list. With `why_not`, it is greyed out and says so to the pointer."""
    left, flags = imgui.get_cursor_pos_x(), imgui.SelectableFlags_
    style = flags.allow_overlap | (flags.disabled if why_not else flags.none)
    picked, _ = imgui.selectable(f"##{name}", selected, style)
    mark(name)
    tooltip(why_not or tip)
    imgui.same_line()
    imgui.set_cursor_pos_x(left)
    text(label, palette.ACCENT if selected else _GREYED if why_not else palette.TEXT)
    return picked
