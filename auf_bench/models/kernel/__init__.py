"""Conditional distributions learnt with kernels: the mechanisms of `cme-chain`."""
