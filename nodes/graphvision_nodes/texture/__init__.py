"""Boundaries in photographs, whose two sides differ in colour or in texture."""
