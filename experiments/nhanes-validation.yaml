study: nhanes-validation
description: Rows from the nhanes generator against the real table's aggregates.
rows: 100000
seed: 0
