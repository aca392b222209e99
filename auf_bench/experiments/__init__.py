"""Comparing methods: specs, the runner, reports and studies."""
