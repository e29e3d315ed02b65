"""The noise-attention paper's method as published, for comparison."""
