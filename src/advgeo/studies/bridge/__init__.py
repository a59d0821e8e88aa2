"""Our own experiments: the Fisher matrix on the manifold, and the Fisher paper's future work."""
