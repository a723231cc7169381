"""Sizes past which a pipeline is refused. Each is far above real use."""

FILE_BYTES = 1_000_000
VALUES = 100_000  # in one file or one argument, with aliases and `$params` written out
DEPTH = 32  # of lists and mappings
PIPELINE_DEPTH = 16  # of pipelines used as nodes
INSTANCES = 10_000  # of nodes, with sweeps and nested pipelines written out
WIRES = 200_000
WEIGHTS_BYTES = 256_000_000  # in one weights file, unpacked
