"""`cme`: the paper's nested conditional mean embedding."""
