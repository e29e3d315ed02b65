"""The middle of the window: spectrum, waterfall and timeline, and what is drawn over them."""
