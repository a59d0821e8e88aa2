"""The papers' experiments, the profiles that size them, and the store that keeps their results."""
