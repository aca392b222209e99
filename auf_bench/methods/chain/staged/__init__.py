"""`cme-chain` over stages and rounds: backward induction on its fitted mechanisms."""
