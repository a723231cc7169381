"""How many spatial axes a pipeline takes, and whether its nodes can take them."""

from collections.abc import Mapping

from graphvision.errors import Problem
from graphvision.graph import Instance, Ref
from graphvision.language.drafts import Expansion
from graphvision.tensors.base import Raster
from graphvision.tensors.evidence import Prior


def check_dims(
    expansion: Expansion,
    instances: Mapping[str, Instance],
    types: Mapping[Ref, type],
    problems: list[Problem],
) -> tuple[int, ...]:
    """The pipeline's stated `dims`; otherwise 3 if any node takes only volumes, or else 2."""
    needs_volumes = any(instance.node.dims == (3,) for instance in instances.values())
    dims = expansion.dims or ((3,) if needs_volumes else (2,))
    if 3 not in dims and not needs_volumes:
        return dims
    rasters = {ref for ref, kind in types.items() if issubclass(kind, Raster)}
    volumes = rasters.intersection(map(Ref, expansion.inputs))
    for instance in instances.values():
        node, reads = instance.node, {ref for _, ref in instance.reads()} & rasters
        planes = {ref for ref in reads - volumes if not issubclass(types[ref], Prior)}
        fault = ""
        if node.dims == (3,) and dims != (3,):
            fault = "takes only volumes, so the pipeline needs `dims: 3`"
        elif planes and (node.dims == (3,) or reads & volumes):
            fault = f"works on a volume here, but {str(min(planes))!r} is a plane"
        elif reads & volumes and not (node.is_local or 3 in node.dims):
            fault = "takes a whole plane, but this pipeline is three-dimensional"
        if fault:
            name = instance.path[-1]
            problems.append(Problem(instance.position, f"node {name!r}: {node.name} {fault}"))
        if reads & volumes or node.dims == (3,):
            volumes |= rasters.intersection(instance.outputs)
    return dims
