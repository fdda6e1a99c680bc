"""C++ for a CPU's vector registers, as the body of a `wp.func_native`.

Each use has a plain twin in Warp, which a GPU runs and which must give the same bits.
"""

from importlib.resources import files

import warp as wp

_LANES = 16


@wp.func_native("""
#if defined(__CUDA_ARCH__) || defined(TRACK_GEN_PLAIN)
    return false;
#else
    return true;
#endif
""")
def has_lanes() -> bool:  # type: ignore[empty-body]
    """A constant, so the compiler drops the twin that the device does not use.

    To test and time a GPU's code on a CPU, compile with `-DTRACK_GEN_PLAIN`.
    """


def in_lanes(package: str, header: str, call: str, **constants: float) -> str:
    """A snippet is a function's body, so the headers' functions become members of a struct."""
    parts = files(__package__) / "points.h", files(package) / header
    members = "".join(part.read_text("utf-8") for part in parts)
    named = "".join(f"static constexpr float {k} = {value}f;" for k, value in constants.items())
    return f"""
#if defined(__CUDA_ARCH__)
    __trap();
    return {{}};
#else
    enum {{ LANES = {_LANES} }};
    {named}
#pragma clang diagnostic ignored "-Wpsabi"  // no vector is passed to other code
    struct Native {{
{members}
    }};
    return Native::{call};
#endif
"""
