"""The back of the compiler: plan a checked graph, and run the plan."""
