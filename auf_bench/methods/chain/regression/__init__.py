"""Bayesian regression on terms that the marginal likelihood chooses."""
