"""Which actions the history can speak for, in a given context."""
