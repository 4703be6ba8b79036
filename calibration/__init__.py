"""A simulation of how often the intervals cover and the tests err. Run: make calibration."""
