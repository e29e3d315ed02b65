"""From a normal session to a calibrated model, and revising one."""
