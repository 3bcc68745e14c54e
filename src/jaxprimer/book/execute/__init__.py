"""Getting each lecture's outputs, from a kernel or from the cache."""
