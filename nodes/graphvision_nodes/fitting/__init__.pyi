from .examples import Example, drawn_examples, read_examples
from .fitter import FitResult, fit
from .job import Job

__all__ = ["Example", "FitResult", "Job", "drawn_examples", "fit", "read_examples"]
