"""A dataflow framework for probabilistic low-level vision."""

from graphvision.batches.batch import run_files
from graphvision.builder import Builder
from graphvision.cli.output import write_result
from graphvision.errors import GraphvisionError, InputError, NodeError, PipelineError
from graphvision.files.atomic import write_atomically
from graphvision.files.read import open_image, read_image
from graphvision.files.tables import table_csv
from graphvision.files.tensor_file import read_tensor
from graphvision.files.write import save
from graphvision.language.overrides import read_setting
from graphvision.node_type import Batch, node
from graphvision.parameters import (
    Names,
    NonNegativeFloat,
    OddInt,
    PositiveFloat,
    PositiveInt,
    Probability,
    Tile,
    Weights,
)
from graphvision.pipeline import Pipeline, from_yaml, load
from graphvision.plugins import load_plugin
from graphvision.runtime.options import RunOptions
from graphvision.runtime.threads import parallel_map
from graphvision.tensors.base import Array, Raster, Region, Tensor
from graphvision.tensors.evidence import Labels, Likelihood, Posterior, Prior, label_indices
from graphvision.tensors.image import Image
from graphvision.tensors.maps import LabelMap, Map, Mask, Orientation, ProbabilityMap
from graphvision.tensors.table import Table

__all__ = [
    "Array",
    "Batch",
    "Builder",
    "GraphvisionError",
    "Image",
    "InputError",
    "LabelMap",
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
