from .batches.batch import run_files
from .builder import Builder
from .cli.output import write_result
from .errors import GraphvisionError, InputError, NodeError, PipelineError
from .files.atomic import write_atomically
from .files.read import open_image, read_image
from .files.tables import table_csv
from .files.tensor_file import read_tensor
from .files.write import save
from .language.overrides import read_setting
from .node_type import Batch, node
from .parameters import (
    Names,
    NonNegativeFloat,
    OddInt,
    PositiveFloat,
    PositiveInt,
    Probability,
    Tile,
    Weights,
)
from .pipeline import Pipeline, from_yaml, load
from .plugins import load_plugin
from .runtime.options import RunOptions
from .runtime.threads import parallel_map
from .tensors.base import Array, Raster, Region, Tensor
from .tensors.evidence import (
    Evidence,
    LabelRatios,
    Labels,
    Likelihood,
    Posterior,
    Prior,
    label_indices,
)
from .tensors.explanation import Explanation
from .tensors.image import Image
from .tensors.maps import LabelMap, Map, Mask, Orientation, ProbabilityMap
from .tensors.table import Table

__all__ = [
    "Array",
    "Batch",
    "Builder",
    "Evidence",
    "Explanation",
    "GraphvisionError",
    "Image",
    "InputError",
    "LabelMap",
    "LabelRatios",
    "Labels",
    "Likelihood",
    "Map",
    "Mask",
    "Names",
    "NodeError",
    "NonNegativeFloat",
    "OddInt",
    "Orientation",
    "Pipeline",
    "PipelineError",
    "PositiveFloat",
    "PositiveInt",
    "Posterior",
    "Prior",
    "Probability",
    "ProbabilityMap",
    "Raster",
    "Region",
    "RunOptions",
    "Table",
    "Tensor",
    "Tile",
    "Weights",
    "from_yaml",
    "label_indices",
    "load",
    "load_plugin",
    "node",
    "open_image",
    "parallel_map",
    "read_image",
    "read_setting",
    "read_tensor",
    "run_files",
    "save",
    "table_csv",
    "write_atomically",
    "write_result",
]
