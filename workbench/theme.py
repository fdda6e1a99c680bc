"""Fonts and ImGui's style."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib.resources import files

from imgui_bundle import imgui, implot

from workbench import palette
from workbench.palette import Colour

FONT_SIZE = 15.0
_CLEAR = imgui.ImVec4(0, 0, 0, 0)


def rgba(colour: Colour, alpha: float = 1.0) -> imgui.ImVec4:
    return imgui.ImVec4(*colour, alpha)


def packed(colour: Colour, alpha: float = 1.0) -> int:
    """A colour as draw lists take it."""
    return _packed(*colour, alpha)


@lru_cache(512)
def _packed(red: float, green: float, blue: float, alpha: float) -> int:
    return imgui.color_convert_float4_to_u32(imgui.ImVec4(red, green, blue, alpha))


def em(count: float = 1.0) -> float:
    """A length in font heights, which follows the screen's density."""
    return count * imgui.get_font_size()


@contextmanager
def font(size: float = 1.0, *, bold: bool = False) -> Iterator[None]:
    imgui.push_font(imgui.get_io().fonts.fonts[int(bold)], size * FONT_SIZE)
    try:
        yield
    finally:
        imgui.pop_font()


def load_fonts() -> None:
    folder, atlas = files("imgui_bundle") / "assets" / "fonts", imgui.get_io().fonts
    icons = imgui.ImFontConfig()
    icons.merge_mode = True
    for face in ("Roboto-Regular.ttf", "Roboto-Bold.ttf"):
        atlas.add_font_from_file_ttf(str(folder / "Roboto" / face), FONT_SIZE)
        symbols = folder / "Font_Awesome_6_Free-Solid-900.otf"
        atlas.add_font_from_file_ttf(str(symbols), 0.85 * FONT_SIZE, icons)


def apply(scale: float) -> None:
    """Sets every size anew, so it may be called again with another `scale`."""

    def size(x: float, y: float) -> imgui.ImVec2:
        return imgui.ImVec2(round(x * scale), round(y * scale))

    style = imgui.get_style()
    style.font_size_base, style.font_scale_dpi = FONT_SIZE, scale
    style.window_padding, style.frame_padding = size(12, 10), size(8, 4)
    style.item_spacing, style.item_inner_spacing = size(8, 5), size(6, 4)
    style.cell_padding = size(4, 3)
    style.scrollbar_size, style.indent_spacing = 10 * scale, 14 * scale
    style.window_rounding = style.popup_rounding = style.child_rounding = 6 * scale
    style.frame_rounding = style.grab_rounding = style.tab_rounding = 4 * scale
    style.tab_min_width_shrink = 50 * scale  # tabs narrow before the last one is scrolled away
    style.window_border_size, style.popup_border_size = 0, 1
    style.docking_separator_size = 2 * scale
    style.separator_text_border_size, style.separator_text_padding = 1, size(0, 6)
    style.window_menu_button_position = imgui.Dir.none
    style.disabled_alpha = 0.35
    plots = implot.get_style()
    plots.plot_padding, plots.label_padding = size(2, 6), size(5, 4)
    plots.fit_padding, plots.plot_border_size = imgui.ImVec2(0, 0.15), 0
    plots.set_color_(implot.Col_.plot_bg, rgba(palette.BAR))
    plots.set_color_(implot.Col_.axis_text, rgba(palette.MUTED))

    for names, colour in {
        "text input_text_cursor": rgba(palette.TEXT),
        "text_disabled": rgba(palette.MUTED),
        "window_bg tab_selected tab_dimmed_selected": rgba(palette.PANEL),
        "popup_bg menu_bar_bg title_bg title_bg_active title_bg_collapsed": rgba(palette.BAR),
        "tab tab_dimmed": rgba(palette.BAR),
        "frame_bg button header table_header_bg": rgba(palette.FIELD),
        "frame_bg_hovered frame_bg_active button_hovered header_hovered": rgba(palette.HOVERED),
        "tab_hovered scrollbar_grab separator table_border_light": rgba(palette.HOVERED),
        "border scrollbar_grab_hovered scrollbar_grab_active resize_grip": rgba(palette.LINE),
        "button_active header_active text_selected_bg": rgba(palette.ACCENT_DARK),
        "check_mark slider_grab separator_hovered separator_active": rgba(palette.ACCENT),
        "nav_cursor plot_histogram": rgba(palette.ACCENT),
        "docking_preview": rgba(palette.ACCENT, 0.7),
        "modal_window_dim_bg": rgba(palette.SKY, 0.6),
        "child_bg scrollbar_bg tab_selected_overline tab_dimmed_selected_overline": _CLEAR,
    }.items():
        for name in names.split():
            style.set_color_(getattr(imgui.Col_, name), colour)
