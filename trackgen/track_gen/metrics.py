"""Numbers that describe tracks and gate courses, one by one and as a batch."""

from track_gen._src.study.metrics.catalog import METRICS, Metric, metric_names
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.metrics.meter import Meter, measure

__all__ = ["METRICS", "Measurements", "Meter", "Metric", "measure", "metric_names"]
