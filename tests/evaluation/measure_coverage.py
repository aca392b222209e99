"""How often the 90% intervals of `evaluate` cover the true gain, for docs/evaluate.md.

    python tests/evaluation/measure_coverage.py [TABLES] [PROBLEM ...]

Each problem draws a confounded table, a plan for it, and every row's utility. With `do` it acts as
the plan says, or does nothing, which gives the true gain.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import auf_bench
from auf_bench.numerics.seeds import rng_for

ROWS, TRUTH_ROWS = 3000, 3_000_000


def acted(do, logged, plan, baseline=None):
    """The action that is taken. A blank in the plan is doing nothing."""
    nothing = logged if baseline is None else np.broadcast_to(baseline, len(logged))
    return {"log": logged, "nothing": nothing, "plan": np.where(pd.isna(plan), nothing, plan)}[do]


def discrete(rng, n, do):
    """
    context: [age, zone]
    actions: {offer: {values: [nil, gift, call, cut], baseline: nil}}
    goal: stayed == 1
    confounders: [mood]
    """
    age, mood, zone = rng.uniform(20, 80, n), rng.normal(size=n), rng.choice([*"nesw"], n)
    old, names = (age - 50) / 17, np.array(["nil", "gift", "call", "cut"], dtype=object)
    scores = np.c_[
        0.7 * mood, 0.4 * mood * old, 0.8 * (mood < -0.5), 0.6 * (zone == "n") - mood / 2
    ]
    plan = np.where(age > 62, "call", np.where(zone == "s", None, "cut"))
    offer = acted(do, names[(scores + rng.gumbel(size=(n, 4))).argmax(axis=1)], plan, "nil")
    effect = (offer == "call") * (0.5 + 0.6 * old) + (offer == "cut") * (0.9 - 0.4 * mood)
    stayed = 1.0 * (rng.random(n) < expit(1.2 * mood + 0.5 * mood * old - 0.3 * old**2 + effect))
    return (
        {"age": age, "zone": zone, "mood": mood, "offer": offer, "stayed": stayed},
        {"offer": plan},
        stayed,
    )


def continuous(rng, n, do):
    """
    context: [mass]
    actions: {dose: {min: 1, max: 60}}
    goal: 8 <= level <= 14
    confounders: [kidney]
    """
    mass, kidney = rng.lognormal(4.2, 0.2, n), rng.normal(size=n)
    logged, plan = rng.gamma(5, np.exp(1.1 + 0.2 * kidney) * (mass / 67) ** 0.5), 0.27 * mass
    dose = acted(do, logged, plan)
    level = 40 * dose / mass * np.exp(-0.15 * kidney + 0.2 * rng.normal(size=n))
    met = (level >= 8) & (level <= 14)
    return {"mass": mass, "kidney": kidney, "dose": dose, "level": level}, {"dose": plan}, met


def grouped(rng, n, do):
    """
    context: [grade]
    actions: {course: {values: [0, 1], baseline: 0}}
    goal: mark >= 0
    confounders: [funds]
    group: school
    """
    count = n // 40
    school = rng.choice(count, n, p=(size := rng.gamma(4, size=count)) / size.sum())
    (funds, luck), grade = rng.normal(size=(2, count)), rng.normal(size=n)
    logged, plan = (rng.random(count) < expit(0.7 * funds))[school], 1.0 * (grade < 0.8)
    course, funds = acted(do, 1.0 * logged, plan, 0.0), funds[school]
    mark = 0.6 * (grade + funds + luck[school] + rng.normal(size=n)) + course * (0.6 - grade / 4)
    table = {"school": school, "grade": grade, "funds": funds, "course": course, "mark": mark}
    return table, {"course": plan}, mark >= 0


def grouped_continuous(rng, n, do):
    """
    context: [size]
    actions: {price: {min: 5, max: 15}}
    maximize: (price - 4) * sold
    confounders: [wealth]
    group: store
    """
    store = np.arange(n) // 25
    (wealth, luck, own), size = rng.normal(size=(3, store[-1] + 1))[:, store], rng.random(n)
    plan = 8 + 1.5 * size
    price = acted(do, 10 + wealth + 1.8 * own, plan)
    sold = rng.poisson(np.exp(4 + size / 2 + 0.25 * wealth + 0.15 * luck - 0.25 * price))
    table = {"store": store, "size": size, "wealth": wealth, "price": price, "sold": sold}
    return table, {"price": plan}, (price - 4) * sold


def mixed(rng, n, do):
    """
    context: [load]
    actions:
      heat: {min: 0, max: 10, cost: heat}
      time: {min: 0, max: 10}
      flux: {values: [dry, wet], cost: 5 * (flux == "wet")}
    goal: bond >= 1
    worth: 100
    confounders: [damp]
    """
    load, damp = rng.normal(size=(2, n))
    heat, span = 10 * rng.beta(2 * np.exp(0.25 * damp), 2, (2, n))
    flux = np.where(rng.random(n) < expit(0.8 * damp), "dry", "wet")
    plan = {"heat": 6 + np.tanh(load), "time": np.full(n, 4.5)}
    plan["flux"] = np.where(load > 0, "wet", "dry")
    heat, span, flux = (
        acted(do, *pair) for pair in zip((heat, span, flux), plan.values(), strict=True)
    )
    bond = 2 * np.exp(-(((heat * span) ** 0.5 - 5.5) ** 2) / 6) + 0.4 * (flux == "wet") * load
    bond += 0.5 * (rng.normal(size=n) - damp)
    table = {"load": load, "damp": damp, "heat": heat, "time": span, "flux": flux, "bond": bond}
    return table, plan, 100 * (bond >= 1) - heat - 5 * (flux == "wet")


def blanks(rng, n, do):
    """
    context: [far]
    actions: {pay: {min: 0, max: 3, baseline: 0}}
    goal: came == 1
    confounders: [keen]
    weight: people
    blank_outcome: unrecorded
    """
    (far, keen), people = rng.normal(size=(2, n)), rng.uniform(0.5, 2.5, n)
    logged = (rng.random(n) < expit(1 - 0.7 * keen)) * rng.uniform(0.1, 3, n)
    plan = np.where(far > -0.7, np.minimum(2 + far, 3), np.nan)
    pay = acted(do, logged, plan, 0.0)
    came = 1.0 * (rng.random(n) < expit(keen - far / 2 - 1 + (pay > 0) + pay * people / 4))
    seen = np.where(rng.random(n) < expit(1.5 + 0.6 * keen + 0.3 * pay), came, np.nan)
    table = {"far": far, "keen": keen, "pay": pay, "came": seen, "people": people}
    return table, {"pay": plan}, came * people / 1.5


PROBLEMS = [discrete, continuous, grouped, grouped_continuous, mixed, blanks]


def task_of(problem):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "task.yaml")).write_text(problem.__doc__, encoding="utf-8")
        return auf_bench.load_task(path)


def measure(problem, tables):
    task, name, found = task_of(problem), problem.__name__, []
    plan, nothing = (problem(rng_for(name), TRUTH_ROWS, do)[2].mean() for do in ("plan", "nothing"))
    truth, start = plan - nothing, time.process_time()
    for index in range(tables):
        table, actions, _ = problem(rng_for(name, index), ROWS, "log")
        found.append(auf_bench.evaluate(task, pd.DataFrame(table), pd.DataFrame(actions)).estimate)
    gain, low, high = pd.DataFrame(found).dropna().to_numpy().T
    print(
        f"{name}: true gain {truth:.4g}, {len(gain)} of {tables} given, "
        f"covered {np.mean((low <= truth) & (truth <= high)):.3f}, "
        f"bias {gain.mean() - truth:+.2g}, "
        f"sd {gain.std():.2g}, half-width {np.mean(high - low) / 2:.2g}, "
        f"{(time.process_time() - start) / tables:.2f} s each",
        flush=True,
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for problem in PROBLEMS:
        if problem.__name__ in sys.argv[2:] or not sys.argv[2:]:
            measure(problem, int(sys.argv[1]) if sys.argv[1:] else 200)
