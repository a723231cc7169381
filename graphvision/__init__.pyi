from .batches.batch import run_files
from .builder import Builder
from .cache.companions import file_stamps
from .cache.stores import MemoryStore
from .cli.output import write_result
from .errors import GraphvisionError, InputError, NodeError, PipelineError
from .files.atomic import write_atomically
from .files.label_folder import LabelFolder
from .files.read import open_image, read_image
from .files.tables import table_csv
from .files.tensor_file import read_tensor
from .files.write import save
from .fittable import Fittable
from .language.overrides import read_setting
from .language.weights_file import FittedNode, WeightsFile, shipped_weights
from .node_type import Batch, Fit, node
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
from .runtime.blockwise import Block, join_blocks, read_blocks
from .runtime.objects import label_blocks, map_objects
from .runtime.options import RunOptions
from .runtime.threads import current_device, parallel_map
from .tensors.base import Array, Raster, Region, Tensor
from .tensors.channels import Channels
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
from .tensors.film import Film
from .tensors.image import Image
from .tensors.maps import LabelMap, Map, Mask, Orientation, ProbabilityMap
from .tensors.numbering import label_kind, numbered_objects
from .tensors.table import Table

__all__ = [
    "Array",
    "Batch",
    "Block",
    "Builder",
    "Channels",
    "Evidence",
    "Explanation",
    "Film",
    "Fit",
    "Fittable",
    "FittedNode",
    "GraphvisionError",
    "Image",
    "InputError",
    "LabelFolder",
    "LabelMap",
    "LabelRatios",
    "Labels",
    "Likelihood",
    "Map",
    "Mask",
    "MemoryStore",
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
    "WeightsFile",
    "current_device",
    "file_stamps",
    "from_yaml",
    "join_blocks",
    "label_blocks",
    "label_indices",
    "label_kind",
    "load",
    "load_plugin",
    "map_objects",
    "node",
    "numbered_objects",
    "open_image",
    "parallel_map",
    "read_blocks",
    "read_image",
    "read_setting",
    "read_tensor",
    "run_files",
    "save",
    "shipped_weights",
    "table_csv",
    "write_atomically",
    "write_result",
]
