"""The values that flow along wires."""
