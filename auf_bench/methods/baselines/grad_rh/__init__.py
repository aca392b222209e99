"""`grad-rh`: pull simulated outcomes towards the region's centre."""
