"""Joins the two GUI packages: Polyscope owns the window, imgui-bundle draws the panels.

Each brings its own Dear ImGui. Polyscope's (`host`) receives the input, which is copied to
imgui-bundle's. That one renders into a texture, which the host lays over the scene. No other
module touches the host's ImGui or calls OpenGL.
"""

from collections.abc import Callable

import numpy as np
import polyscope as ps
import polyscope.imgui as host
from imgui_bundle import imgui, implot
from numpy.typing import NDArray
from OpenGL import GL

# Both ImGuis number their keys alike.
_KEYS = [imgui.Key(code) for code in range(host.ImGuiKey_Tab, host.ImGuiKey_KeypadEqual + 1)]
_MODIFIERS = imgui.Key.mod_ctrl, imgui.Key.mod_shift, imgui.Key.mod_alt
_TAB_FRAMES, _FOCUS_FRAMES = 2, 6
_DOUBLE_CLICK_SECONDS = 0.45
_SINK_FLAGS = host.ImGuiInputTextFlags_AllowTabInput | host.ImGuiInputTextFlags_NoUndoRedo
_SINK_WINDOW_FLAGS = (
    host.ImGuiWindowFlags_NoDecoration
    | host.ImGuiWindowFlags_NoBackground
    | host.ImGuiWindowFlags_NoScrollWithMouse
    | host.ImGuiWindowFlags_NoSavedSettings
)
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swrast", "software", "basic render")


def renders_in_software() -> bool:
    """Whether the CPU does the rasterizing, so that every pixel costs."""
    renderer = GL.glGetString(GL.GL_RENDERER).decode().lower()
    return any(name in renderer for name in _SOFTWARE_RENDERERS)


def had_input() -> bool:
    """Whether the user did anything in this frame."""
    io = imgui.get_io()
    mouse = io.mouse_delta.x or io.mouse_delta.y or io.mouse_wheel or imgui.is_any_mouse_down()
    return bool(mouse) or any(map(imgui.is_key_down, _KEYS))


class PanelLayer:
    """An imgui-bundle context on top of Polyscope's scene. Make it after `polyscope.init`."""

    def __init__(self) -> None:
        self._framebuffer = int(GL.glGenFramebuffers(1))
        self._texture = int(GL.glGenTextures(1))
        self._size = (0, 0)
        self._keyboard = _Keyboard()
        imgui.create_context()
        implot.create_context()
        imgui.backends.opengl3_init("#version 150")
        io, platform = imgui.get_io(), imgui.get_platform_io()
        io.set_ini_filename("")
        io.config_mac_osx_behaviors = False  # the host has already swapped Cmd and Ctrl,
        io.config_input_trickle_event_queue = False  # and spread fast input over frames
        platform.platform_get_clipboard_text_fn = lambda _: host.GetClipboardText() or ""
        platform.platform_set_clipboard_text_fn = lambda _, text: host.SetClipboardText(text)

    def frame(self, draw: Callable[[], None]) -> None:
        """Runs `draw` as one ImGui frame and shows it. Call from Polyscope's user callback."""
        io = imgui.get_io()
        _forward_mouse(io)
        self._keyboard.forward(io)
        imgui.backends.opengl3_new_frame()
        imgui.new_frame()
        draw()
        imgui.render()
        host.SetNextFrameWantCaptureMouse(io.want_capture_mouse)
        host.SetNextFrameWantCaptureKeyboard(True)  # its Ctrl+V raises on an empty clipboard
        host.SetMouseCursor(imgui.get_mouse_cursor())
        if min(ps.get_buffer_size()) > 0:  # a minimized window has no pixels
            self._render()
            texture, corner = host.ImTextureRef(self._texture), host.GetIO().DisplaySize
            host.GetForegroundDrawList().AddImage(texture, (0, 0), corner, (0, 1), (1, 0))

    def capture(self) -> NDArray[np.uint8]:
        """The scene under the last frame's panels, as RGB rows. Call between frames."""
        scene = ps.screenshot_to_buffer(transparent_bg=False)[..., :3]
        width, height = self._size
        if scene.shape[:2] != (height, width):  # resized since the panels were drawn
            return np.array(scene, np.uint8)
        panels = np.empty((height, width, 4), np.uint8)
        bound = int(GL.glGetIntegerv(GL.GL_READ_FRAMEBUFFER_BINDING))
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self._framebuffer)
        GL.glReadPixels(0, 0, width, height, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, panels)
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, bound)
        cover = panels[::-1, :, 3:] / np.float32(255)
        return np.array(panels[::-1, :, :3] * cover + scene * (1 - cover) + 0.5, np.uint8)

    def _render(self) -> None:
        bound = int(GL.glGetIntegerv(GL.GL_DRAW_FRAMEBUFFER_BINDING))
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, self._framebuffer)
        if self._size != (size := tuple(ps.get_buffer_size())):
            width, height = self._size = size
            target, rgba = GL.GL_TEXTURE_2D, GL.GL_RGBA
            GL.glBindTexture(target, self._texture)
            GL.glTexImage2D(target, 0, rgba, width, height, 0, rgba, GL.GL_UNSIGNED_BYTE, None)
            GL.glTexParameteri(target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
            GL.glFramebufferTexture(
                GL.GL_DRAW_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, self._texture, 0
            )
        GL.glClearBufferfv(GL.GL_COLOR, 0, np.zeros(4, np.float32))
        imgui.backends.opengl3_render_draw_data(imgui.get_draw_data())
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, bound)


def _forward_mouse(io: imgui.IO) -> None:
    source = host.GetIO()
    io.display_size = source.DisplaySize
    io.display_framebuffer_scale = source.DisplayFramebufferScale
    io.delta_time = max(source.DeltaTime, 1e-4)
    # The presses of a double-click come at least two frames apart, however slow those are.
    fading = 0.8 * io.mouse_double_click_time
    io.mouse_double_click_time = max(_DOUBLE_CLICK_SECONDS, 4 * io.delta_time, fading)
    io.mouse_single_click_delay = 1.1 * io.mouse_double_click_time  # ImGui asserts it is longer
    io.add_mouse_pos_event(*source.MousePos)
    io.add_mouse_wheel_event(source.MouseWheelH, source.MouseWheel)
    for button in range(3):
        io.add_mouse_button_event(button, bool(source.MouseDown[button]))


class _Keyboard:
    """After Tab or a shortcut, the focus takes frames to reach its field. Typing waits for it."""

    def __init__(self) -> None:
        self._waiting = ""
        self._since_tab = self._since_ctrl = _FOCUS_FRAMES

    def forward(self, io: imgui.IO) -> None:
        # A quick Ctrl+S can let go of Ctrl within the frame that brings the S.
        chord = host.GetIO().KeyCtrl or host.IsKeyReleased(host.ImGuiMod_Ctrl)
        for key in _MODIFIERS:
            held = host.IsKeyDown(key.value) or (chord and host.IsKeyReleased(key.value))
            io.add_key_event(key, held)
        for key in _KEYS:
            io.add_key_event(key, host.IsKeyDown(key.value))

        self._since_ctrl = 0 if chord else self._since_ctrl + 1
        self._since_tab = 0 if host.IsKeyPressed(host.ImGuiKey_Tab) else self._since_tab + 1
        after_shortcut = self._since_ctrl < _FOCUS_FRAMES
        # Listen before any field has the focus, or the first characters would be lost. Over the
        # scene, do not: Polyscope's gizmos ignore clicks while a text field is active.
        if io.want_text_input or io.want_capture_mouse or after_shortcut:
            self._waiting += _typed_text()
        if self._since_tab >= _TAB_FRAMES and (io.want_text_input or not after_shortcut):
            io.add_input_characters_utf8(self._waiting)
            self._waiting = ""


def _typed_text() -> str:
    """The characters typed this frame.

    Python cannot read the host's character queue, so an invisible text field collects them.
    It must keep the focus, which takes two frames to get back. So it fills the window, where
    every click lands in it, and it is emptied by showing it again read-only with no text.
    """
    io = host.GetIO()
    io.ConfigInputTextEnterKeepActive = True
    width, height = io.DisplaySize
    host.PushStyleVar(host.ImGuiStyleVar_Alpha, 1e-3)  # at zero, ImGui skips the window
    host.PushStyleVar(host.ImGuiStyleVar_WindowPadding, (0, 0))
    host.PushStyleVar(host.ImGuiStyleVar_FramePadding, (0, height))
    host.SetNextWindowPos((0, 0))
    host.SetNextWindowSize((width, height))
    host.Begin("##typing", True, _SINK_WINDOW_FLAGS)
    host.PushItemWidth(width)
    host.PushItemFlag(host.ImGuiItemFlags_AllowDuplicateId, True)
    if not host.IsAnyItemActive():
        host.SetKeyboardFocusHere()
    typed = ""
    # The panels do their own pasting. Ctrl+Alt is AltGr, which types.
    if not ((io.KeyCtrl and not io.KeyAlt) or host.IsKeyDown(host.ImGuiKey_Insert)):
        typed = host.InputText("##sink", "", _SINK_FLAGS)[1].replace("\t", "")
    host.SetCursorPos((0, 0))
    host.InputText("##sink", "", _SINK_FLAGS | host.ImGuiInputTextFlags_ReadOnly)
    host.PopItemFlag()
    host.PopItemWidth()
    host.End()
    host.PopStyleVar(3)
    return typed
