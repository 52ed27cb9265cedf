"""One snapshot of a store as arrays: training sets, the inverted index and shared passages."""
