"""Tables as people save them in, typed columns out; and tables written safely."""
