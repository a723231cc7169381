"""`graphvision check`."""

from graphvision.cli.options import PipelineName, Plugins, Settings, open_pipeline


def check(pipeline: PipelineName, settings: Settings = None, plugins: Plugins = None) -> None:
    """Report every error in a pipeline, without running it."""
    graph = open_pipeline(pipeline, settings, plugins).graph
    inputs, outputs = ", ".join(graph.inputs) or "no input", ", ".join(graph.outputs)
    print(f"{pipeline} is valid: {len(graph.instances)} instances, {inputs} -> {outputs}")
