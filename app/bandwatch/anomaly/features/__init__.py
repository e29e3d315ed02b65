"""From samples to what a method sees: frames of cells, and the noise floor under them."""
