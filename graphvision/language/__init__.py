"""The front of the compiler: text → syntax → document → instances → checked graph."""
