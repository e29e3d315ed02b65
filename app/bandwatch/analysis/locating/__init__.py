"""Where a transmitter is: levels along a track, and bearings."""
