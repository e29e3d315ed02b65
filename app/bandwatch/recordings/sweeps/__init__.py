"""Sweep logs: our own, and the CSV of rtl_power, hackrf_sweep and soapy_power."""
