"""The extra figures that an experiment can ask for. Importing this loads no library."""

# By name, the function that draws each from the results.
FIGURES = {
    "ridge-grid": "auf_bench.reports.parameter_figures:ridge_grid",
    "parameter-curves": "auf_bench.reports.parameter_figures:parameter_curves",
    "learning-curves": "auf_bench.reports.size_figures:learning_curves",
    "calibration": "auf_bench.reports.calibration_figure:calibration",
    "scalability": "auf_bench.reports.size_figures:scalability",
    "regret": "auf_bench.reports.result_figures:regret",
}
