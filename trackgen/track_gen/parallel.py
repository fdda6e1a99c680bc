"""One function over many chunks of work, in this process or on a Dask cluster."""

from track_gen._src.study.parallel import ClusterError, map_chunks

__all__ = ["ClusterError", "map_chunks"]
