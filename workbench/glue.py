"""Joins the two GUI packages: Polyscope owns the window, imgui-bundle draws the panels.

Each brings its own Dear ImGui. Polyscope's (`host`) receives the input, which is copied to
imgui-bundle's. That one renders into a texture, which the host lays over the scene. No other
module touches the host's ImGui or calls OpenGL.
"""

import ctypes
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polyscope as ps
import polyscope.imgui as host
from imgui_bundle import imgui, implot
from numpy.typing import NDArray
from OpenGL import GL

TITLE = "TrackGen Workbench"
# Both ImGuis number their keys alike.
_KEYS = [imgui.Key(code) for code in range(host.ImGuiKey_Tab, host.ImGuiKey_KeypadEqual + 1)]
_MODIFIERS = imgui.Key.mod_ctrl, imgui.Key.mod_shift, imgui.Key.mod_alt
_TAB_FRAMES, _FOCUS_FRAMES = 2, 6
_DOUBLE_CLICK_SECONDS = 0.45
_IO_BYTES = 3000  # no more than sizeof(ImGuiIO)
_SOFTWARE_RENDERERS = ("llvmpipe", "softpipe", "swrast", "software", "basic render")
_WRAPS = {"repeat": GL.GL_REPEAT, "clamp": GL.GL_CLAMP_TO_EDGE, "mirror": GL.GL_MIRRORED_REPEAT}
_sampled: dict[str, tuple[ps.ManagedBuffer, tuple[str, str], bool]] = {}


def start_polyscope(backend: str, size: tuple[int, int]) -> None:
    ps.set_program_name(TITLE)
    ps.set_verbosity(0)
    ps.set_use_prefs_file(False)
    ps.set_display_message_popups(False)
    ps.set_enable_vsync(False)  # it would wait with the GIL held; `App._rest` sleeps instead
    ps.set_frame_tick_limit_fps_mode("ignore_limits")
    ps.set_window_size(*size)
    ps.init(backend)
    ps.set_build_default_gui_panels(False)
    ps.set_open_imgui_window_for_user_callback(False)


def set_smoothing(samples: int, *, has_window: bool) -> None:
    ps.set_SSAA_factor(samples)
    if not has_window:  # EGL's buffers follow only after a render and a resize
        ps.screenshot_to_buffer()
        ps.set_window_size(*ps.get_window_size())


def renders_in_software() -> bool:
    """Whether the CPU does the rasterizing, so that every pixel costs."""
    renderer = GL.glGetString(GL.GL_RENDERER).decode().lower()
    return any(name in renderer for name in _SOFTWARE_RENDERERS)


def sample_as(name: str, texture: ps.ManagedBuffer, wrap: tuple[str, str], smooth: bool) -> None:
    """From the next frame on, that mesh's texture wraps so, and has mip maps."""
    _sampled[name] = texture, wrap, smooth


def _keep_sampling() -> bool:
    """True if Polyscope had undone it, as it does whenever it builds a shader."""
    was_undone = False
    for name, (texture, wrap, smooth) in list(_sampled.items()):
        if not texture.buffer_weak_ref.is_valid():
            del _sampled[name]
            continue
        bound, flat = GL.glGetIntegerv(GL.GL_TEXTURE_BINDING_2D), GL.GL_TEXTURE_2D
        GL.glBindTexture(flat, texture.get_texture_native_id())
        if GL.glGetTexParameteriv(flat, GL.GL_TEXTURE_MIN_FILTER) != GL.GL_LINEAR_MIPMAP_LINEAR:
            GL.glGenerateMipmap(flat)
            GL.glTexParameteri(flat, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_LINEAR)
            GL.glTexParameteri(
                flat, GL.GL_TEXTURE_MAG_FILTER, (GL.GL_NEAREST, GL.GL_LINEAR)[smooth]
            )
            GL.glTexParameteri(flat, GL.GL_TEXTURE_WRAP_S, _WRAPS[wrap[0]])
            GL.glTexParameteri(flat, GL.GL_TEXTURE_WRAP_T, _WRAPS[wrap[1]])
            ps.request_redraw()
            was_undone = True
        GL.glBindTexture(flat, bound)
    return was_undone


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
        self._size, self._is_stale = (0, 0), False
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
        _run(draw)
        host.SetNextFrameWantCaptureMouse(io.want_capture_mouse)
        host.SetNextFrameWantCaptureKeyboard(True)  # its Ctrl+V raises on an empty clipboard
        host.SetMouseCursor(imgui.get_mouse_cursor())
        if min(ps.get_buffer_size()) > 0:  # a minimized window has no pixels
            self._render()
            texture, corner = host.ImTextureRef(self._texture), host.GetIO().DisplaySize
            host.GetForegroundDrawList().AddImage(texture, (0, 0), corner, (0, 1), (1, 0))

    def frame_unseen(self, draw: Callable[[], None], size: tuple[int, int]) -> None:
        """The same with no input and no window on screen, for `capture`."""
        io = imgui.get_io()
        io.display_size = imgui.ImVec2(*size)
        io.display_framebuffer_scale = imgui.ImVec2(*np.divide(ps.get_buffer_size(), size))
        _run(draw)
        self._is_stale = True

    def capture(self) -> NDArray[np.uint8]:
        """The scene under the last frame's panels, as RGB rows. Call between frames."""
        if self._is_stale:
            self._render()
        scene = ps.screenshot_to_buffer(transparent_bg=False)[..., :3]
        if _keep_sampling():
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
        self._is_stale = False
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


def _run(draw: Callable[[], None]) -> None:
    imgui.backends.opengl3_new_frame()
    imgui.new_frame()
    draw()
    imgui.render()
    _keep_sampling()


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


class _Stroke(NamedTuple):
    """One frame of the host's keyboard: the keys that are down, and the characters typed."""

    down: frozenset[imgui.Key]
    text: str


class _Keyboard:
    """After Tab or a shortcut, the focus takes frames to reach its field.

    Typing waits for it, and so do the keys that follow, to keep their order.
    """

    def __init__(self) -> None:
        self._characters = _character_queue()
        self._strokes = deque[_Stroke]()
        self._heard = self._told = frozenset[imgui.Key]()
        self._since_tab = self._since_shortcut = _FOCUS_FRAMES

    def forward(self, io: imgui.IO) -> None:
        self._listen()
        self._since_tab += 1
        self._since_shortcut += 1
        focusing = self._since_shortcut < _FOCUS_FRAMES and not io.want_text_input
        if self._strokes and not (
            self._strokes[0].text and (focusing or self._since_tab < _TAB_FRAMES)
        ):
            self._tell(io, self._strokes.popleft())

    def _listen(self) -> None:
        down = frozenset(key for key in (*_KEYS, *_MODIFIERS) if host.IsKeyDown(key.value))
        text = "".join(map(chr, self._characters.data[: self._characters.size]))
        ctrl = {imgui.Key.mod_ctrl}
        if text:  # it was not typed with Ctrl, which would make a field ignore it
            self._hear(down - ctrl, text)
        elif host.GetIO().KeyCtrl or host.IsKeyReleased(host.ImGuiMod_Ctrl):
            # A quick Ctrl+S can let go of Ctrl within the frame that brings the S.
            self._hear(down | {key for key in _MODIFIERS if host.IsKeyReleased(key.value)})
        self._hear(down)

    def _hear(self, down: frozenset[imgui.Key], text: str = "") -> None:
        if text or down != self._heard:
            self._heard = down
            self._strokes.append(_Stroke(down, text))

    def _tell(self, io: imgui.IO, stroke: _Stroke) -> None:
        pressed = stroke.down - self._told
        for key in stroke.down ^ self._told:
            io.add_key_event(key, key in pressed)
        io.add_input_characters_utf8(stroke.text)
        self._told = stroke.down
        if imgui.Key.tab in pressed:
            self._since_tab = 0
        if pressed and imgui.Key.mod_ctrl in stroke.down:
            self._since_shortcut = 0


class _Queue(ctypes.Structure):
    """An ``ImVector<ImWchar>``."""

    _fields_ = (
        ("size", ctypes.c_int),
        ("capacity", ctypes.c_int),
        ("data", ctypes.POINTER(ctypes.c_uint16)),
    )


def _character_queue() -> _Queue:
    """The host's ``io.InputQueueCharacters``, which the pinned Polyscope binds but cannot convert.

    It follows ``InputQueueSurrogate`` in memory, and setting that shows where it lies.
    """
    io = host.GetIO()
    # A nanobind instance begins with the offset of its pointer to the C++ object.
    offset = ctypes.c_int32.from_address(id(io) + object.__basicsize__).value
    address = ctypes.c_size_t.from_address(id(io) + offset).value
    before = ctypes.string_at(address, _IO_BYTES)
    io.InputQueueSurrogate = 0xBEEF
    marked = ctypes.string_at(address, _IO_BYTES)
    io.InputQueueSurrogate = 0
    end = address + 2 + next(i for i in range(_IO_BYTES) if before[i] != marked[i])
    return _Queue.from_address(end + -end % ctypes.alignment(_Queue))
