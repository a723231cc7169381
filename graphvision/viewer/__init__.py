"""One page that shows what flows through a pipeline: served live, or written as a report."""
