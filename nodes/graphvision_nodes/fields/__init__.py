"""Fields: Markov random fields, which let neighbouring labels inform each other (§5.6)."""
