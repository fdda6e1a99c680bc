"""Which other settings an open, banked or bridged road can go with."""

from collections.abc import Collection

SPATIAL_KINDS = frozenset({"cut", "bank", "ramps"})
"""The kinds of stage that make a road more than a level loop."""
_OF_A_LAP = ("lap_length_range", "start_straight")


def refuse_misfits(
    closed: bool, bridges: int, banking: str, generator: str, in_force: Collection[str]
) -> None:
    """`in_force` names the rules that are on, with "venue" among them if there is one."""
    asked = {"closed": (closed, True), "bridges": (bridges, 0), "banking": (banking, "none")}
    for name, (value, plain) in asked.items():
        if "venue" in in_force and value != plain:
            raise ValueError(
                f"{name} must be {plain!r} in a venue, which lays a closed loop on its floor; "
                f"got {value!r}. To keep to a rectangle, set fit_width and fit_height instead"
            )
    if not closed and generator == "external":
        raise ValueError(
            "closed must be True with generator='external', which takes loops; got False. "
            "track_gen.io reads an open road from a file"
        )
    if not closed and (of_a_lap := [name for name in _OF_A_LAP if name in in_force]):
        raise ValueError(
            f"closed must be True with {' and '.join(of_a_lap)}, as an open road has no lap; got "
            "False. Set those to None, and size the road with scale and open_share"
        )
