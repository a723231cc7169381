"""Evidence: combining models, and maximum entropy where they fail (chapter 5)."""
