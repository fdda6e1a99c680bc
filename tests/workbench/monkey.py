"""Seeded random input for the real window, as xdotool commands."""

import random

KEYS = (
    *("Return", "Escape", "Escape", "Tab", "BackSpace", "Delete", "Home", "End", "space"),
    *("Left", "Right", "Up", "Down", "Prior", "Next", "Control_L", "Shift_L", "Alt_L", "Super_L"),
    *("ctrl+a", "ctrl+c", "ctrl+v", "ctrl+x", "ctrl+Tab", "shift+Tab", "shift+Insert", "F5"),
)
TEXTS = ("0", "1", "2.5", "-1", "0.3", "12", "1e9", "nan", "1,2", "abc", "%s ##x", "auto", "a b")
_NAMES = {
    "Esc": "Escape",
    "Space": "space",
    "=": "equal",
    "-": "minus",
    ",": "comma",
    ".": "period",
}


class Monkey:
    def __init__(self, seed, shortcuts):
        self.random = random.Random(seed)
        self.shortcuts = [
            "+".join(_NAMES.get(k, k.lower() if len(k) == 1 else k) for k in keys.split("+"))
            for keys in shortcuts
        ]

    def input(self, places, size, in_dialog):
        """One click, drag, turn of the wheel, key, chord or word."""
        pick = self.random.choice

        def move(to=""):
            fitting = [place for name, place in places if name.endswith(to)]
            if fitting and self.random.random() < 0.75:
                x, y, width, height = pick(fitting)
            else:
                x, y, width, height = 0, 0, *size
            across, down = self.random.random(), self.random.random()
            return f"mousemove {int(x + width * across)} {int(y + height * down)}"

        button, held = pick((1, 1, 1, 2, 3)), pick(("ctrl", "shift", "alt"))
        kinds = {
            "key Escape": 15 * in_dialog,  # or dialogs would take nearly all of the input
            f"{move()} click 1": 34,
            f"{move()} click --repeat 2 --delay 5 {button}": 4,
            f"{move()} keydown {held} click {button} keyup {held}": 4,
            f"{move()} mousedown {button} {move()} {move()} mouseup {button}": 8,
            f"{move('/slider')} mousedown 1 {move('/slider')} mouseup 1": 8,
            "key r": 3,
            f"{move()} mousedown 1 key {pick(self.shortcuts)} {move()} mouseup 1": 2,
            f"{move()} click {pick((4, 5))}": 8,
            f"key {pick(self.shortcuts)}": 20,
            f"key {pick(KEYS)}": 12,
            "key " + " ".join(f"U{ord(letter):04X}" for letter in pick(TEXTS)) + " Return": 6,
        }
        if any(name.endswith("/course") for name, _ in places):
            on = "/course"
            kinds[f"{move(on)} mousedown 1 {move()} {move(pick((on, '')))} mouseup 1"] = 50
            kinds[f"{move(on)} click --repeat {pick((1, 2))} --delay 5 1"] = 25
            kinds[f"key {pick('1111234567')}"] = 15
        return self.random.choices(list(kinds), list(kinds.values()))[0]


def confine(desk):
    """In the app's process: it stays up, writes only where it began, and notes hidden faults."""
    import re
    import sys
    from pathlib import Path

    from workbench.model.filing.browser import Browser

    home, enter, typed, tell = Path.cwd(), Browser.enter, Browser._typed, desk.bench.tell

    def inside(path):
        return path if path.resolve().is_relative_to(home) else home

    def telling(text, **options):
        if re.search(r"\b[A-Z]\w+Error\b", text):
            print("Traceback, kept from the terminal:", text, file=sys.stderr, flush=True)
        return tell(text, **options)

    Browser.enter = lambda self, folder: enter(self, inside(folder))
    Browser._typed = lambda self: inside(typed(self))
    desk.bench.tell = telling
    type(desk).wants_to_quit = property(lambda _: False, lambda *_: None)


def places_on_the_course(desk):
    """Some pixels of the edited course, named as widgets are."""
    if not desk.is_editing:
        return []
    points, camera = desk.editor.edited.course.points, desk.viewpoint.camera
    pixels = camera.project(points[:: max(len(points) // 12, 1)])
    return [("/course", (x, y, 1, 1)) for x, y in pixels[camera.viewport.holds(pixels)].tolist()]


def keep_it_quick(desk):
    """Random knobs soon ask for minutes of work, or for text so large that little can be hit."""
    bench = desk.bench
    if bench.settings.config.num_envs > 64:
        bench.set("num_envs", 9)
    if not 0.7 < desk.preferences.zoom < 1.3:
        desk.preferences.zoom = 1.0
    for task in desk.study.autotune.task, desk.study.sweeping.ranking, desk.exports.task:
        if task is not None:
            task.cancel()
    desk.policies.hunt.cancel()
