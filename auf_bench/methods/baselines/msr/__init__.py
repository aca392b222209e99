"""`msr`: a linear-Gaussian model, conditioned on all that each stage has shown."""
