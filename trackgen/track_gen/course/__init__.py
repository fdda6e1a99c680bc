"""A generator and its components behind one object, for a training loop."""

from track_gen.course._config import CourseConfig
from track_gen.course._course import Course
from track_gen.course._fixed import FixedCourses
from track_gen.course._result import StepResult
from track_gen.exec._context import set_capturing

__all__ = ["Course", "CourseConfig", "FixedCourses", "StepResult", "set_capturing"]
