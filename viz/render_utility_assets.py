"""Draws the figures of the runtime utilities: ``python -m viz.render_utility_assets``."""

import sys

from viz.output import draw_all
from viz.utility_figures import borders, gates, lap, progress

FIGURES = {
    "utilities": borders.utilities,
    "utilities-progress": progress.progress,
    "utilities-gates": gates.posts_and_frames,
    "utilities-localization": lap.localization,
    "utilities-speed": lap.curvature_and_speed,
    "utilities-heightfield": lap.heightfield,
}


def main() -> int:
    about = "Redraw the figures of the runtime utilities."
    return draw_all("viz.render_utility_assets", about, FIGURES)


if __name__ == "__main__":
    sys.exit(main())
