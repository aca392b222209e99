"""Every module but `experiments` defines one `command`. Heavy imports go inside the commands."""
