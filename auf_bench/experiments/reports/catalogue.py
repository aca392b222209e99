"""The extra figures that an experiment can ask for. Importing this loads no library."""

# By name, the function that draws each from the results.
FIGURES = {
    "ridge-grid": "auf_bench.experiments.reports.parameter_figures:ridge_grid",
    "parameter-curves": "auf_bench.experiments.reports.parameter_figures:parameter_curves",
    "learning-curves": "auf_bench.experiments.reports.size_figures:learning_curves",
    "calibration": "auf_bench.experiments.reports.calibration_figure:calibration",
    "scalability": "auf_bench.experiments.reports.size_figures:scalability",
    "regret": "auf_bench.experiments.reports.result_figures:regret",
}

# What an experiment must hold for each to be drawn.
NEEDS = {
    "ridge-grid": "methods that set both ridge_h and ridge_x, and differ in nothing else",
    "parameter-curves": "methods that differ in one numeric parameter alone",
    "learning-curves": "a method",
    "calibration": "a method that estimates its own success",
    "scalability": "a method other than no-action and oracle",
    "regret": "a method other than oracle",
}
