"""A generator and its components behind one object, for a training loop."""

from track_gen._src.core.execution.context import set_capturing
from track_gen._src.runtime.course.config import CourseConfig
from track_gen._src.runtime.course.course import Course
from track_gen._src.runtime.course.fixed import FixedCourses
from track_gen._src.runtime.course.result import StepResult

__all__ = ["Course", "CourseConfig", "FixedCourses", "StepResult", "set_capturing"]
