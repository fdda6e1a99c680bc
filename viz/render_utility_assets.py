"""Draws the figures of the runtime utilities: ``python -m viz.render_utility_assets``."""

import argparse
from pathlib import Path

from track_gen.settings import start_warp_quietly
from viz.utility_figures import borders, gates, lap, progress

FIGURES = {
    "utilities": borders.utilities,
    "utilities-progress": progress.progress,
    "utilities-gates": gates.posts_and_frames,
    "utilities-localization": lap.localization,
    "utilities-speed": lap.curvature_and_speed,
    "utilities-heightfield": lap.heightfield,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Redraw the figures of the runtime utilities.")
    parser.add_argument("--out", type=Path, default=Path("assets"), metavar="DIR")
    out = parser.parse_args().out
    start_warp_quietly()
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, draw in FIGURES.items():
            draw().savefig(out / f"{name}.png")
            print(out / f"{name}.png")
    except OSError as error:
        parser.error(f"--out {out}: {error.strerror}")


if __name__ == "__main__":
    main()
