"""Figure style, tables in each markup, the base page and the graph drawing."""
