"""Pictures of graphs and tensors."""
