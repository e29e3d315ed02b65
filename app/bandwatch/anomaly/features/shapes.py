"""The detector's arrays, named for their shape and unit. In power, a full-scale tone reads 1."""

from bandwatch.arrays import Bools, Floats

Spectrogram = Floats  # (ROWS, bins) power, of one frame
FrameCells = Floats  # (ROWS, COLUMNS) power, of one frame
Cells = Floats  # (frames, ROWS, COLUMNS) power
RelativeCells = Floats  # (frames, ROWS, COLUMNS) power over the normal floor, so that noise is 1
FloorDb = Floats  # (bins,) dBFS
FloorsDb = Floats  # (frames, bins) dBFS
LevelsDb = Floats  # (frames,) dB by which the whole band lies over normal
Statistics = Floats  # (frames, statistics), each in a unit of its own
Scores = Floats  # (frames,) minus log10 of the chance in a normal frame
PatchMask = Bools  # (ROWS / PATCH, COLUMNS / PATCH), of one frame
Readings = Floats  # (frames, places) dB, at places across the band
Residuals = Floats  # (frames, places) standard deviations by which readings lie over normal
