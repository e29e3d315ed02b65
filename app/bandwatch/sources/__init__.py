"""What everything else reads from: samples or spectra, with their times, tunings and labels."""
