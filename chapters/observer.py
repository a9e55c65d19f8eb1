# %% [markdown]
# # Be the observer
#
# Does a cue help *you*? Below are two minutes of the task that the [feedback model](capacity_limits.ipynb)
# does. A word comes first, then a glimpse of a few blurred clothes, then a question. In half of the trials
# the word tells you what the question will be. At the end you see your own Δ: how much that knowledge added
# to your true minus false positives.

# %% tags=["parameters", "hide-input"]
seed = 0  # of the scenes and their order
count = 40  # your trials
scene_ms = 200  # how long a scene is shown
seeds = 5  # networks of each capacity
test_count = 5000  # scenes on which each is tested

# %% tags=["hide-input"]
import numpy as np

from lib.errors import BadInput
from lib.feedback.evaluation import delta, run_trials, score
from lib.feedback.record import CAPACITIES, announce_training, get_network
from lib.feedback.settings import Settings
from lib.people.design import Design, make_experiment
from lib.people.page import show_experiment
from lib.people.power import participants_needed
from lib.results import report
from lib.statistics import mean_interval, rates_interval
from lib.stimuli.fashion import load_fashion_mnist

if seeds < 1:
    raise BadInput("this chapter needs at least one seed")
images = load_fashion_mnist()
experiment = make_experiment(
    Design(count=count, participants=1, seed=seed, practice=4, scene_ms=scene_ms), images
)
design = [Settings(hidden=32, capacity=each, seed=number) for each in CAPACITIES for number in range(seeds)]
announce_training(design, images)
trials = {each: [] for each in CAPACITIES}
for settings in design:
    network = get_network(settings, images).network
    trials[settings.capacity].append(run_trials(network, images.test, test_count, seed + settings.seed))
deltas = {
    each: mean_interval(delta(score(own)["performance"]) for own in trials[each]) for each in CAPACITIES
}
show_experiment(experiment, {f"Networks of {each} capacity": deltas[each].value for each in CAPACITIES}, 0.2)

# %% tags=["hide-cell"]
for capacity, estimate in deltas.items():
    report(f"observer_delta_{capacity}", estimate, tolerance=0.2)
each_cell = count // 4
typical = rates_interval([1, -1, -1, 1], np.rint(each_cell * np.array([0.7, 0.3, 0.7, 0.3])), [each_cell] * 4)
report("observer_reach", (typical.high - typical.low) / 2, tolerance=0.01, digits=0)
report("observer_count", count)

# %% [markdown]
# Your answers stay in your browser. The networks have 32 hidden units, and were tested on thousands of such
# scenes, with no limit of time. Those of *low* capacity learned only single, sharp objects, and the cue gives
# them {glue:text}`observer_delta_low` points. Those of *high* capacity learned clutter and blur, and it gives
# them {glue:text}`observer_delta_high`.
#
# ## Which are you?
#
# You cannot tell yet. Δ combines four rates, and you gave each only a quarter of {glue:text}`observer_count`
# trials. For someone who is right 70% of the time, the interval reaches {glue:text}`observer_reach` points to
# either side, far more than the two kinds of network differ. A large Δ of yours is probably luck, and so is a
# negative one.
#
# How many people would it take? We simulate experiments in which each participant does 240 trials and answers
# as one of our networks does. No people were tested for this book.

# %%
WEIGHTS = {("informative", True): 1, ("informative", False): -1}
WEIGHTS |= {("uninformative", True): -1, ("uninformative", False): 1}


def as_observer(own):
    """The answers in each of the four cells, with that cell's weight in Δ."""
    cells = own.groupby(["condition", "present"], observed=True)["yes"]
    return [(weight, cells.get_group(cell).to_numpy()) for cell, weight in WEIGHTS.items()]


rng = np.random.default_rng(seed)
needed = {each: participants_needed([*map(as_observer, trials[each])], 60, rng) for each in CAPACITIES}

# %% tags=["hide-cell"]
for capacity, people in needed.items():
    report(f"participants_{capacity}", people, tolerance=min(people, 2000) / 5, digits=0)
    by_scene = [sum(weight * yes for weight, yes in as_observer(own)) for own in trials[capacity]]
    report(f"scene_luck_{capacity}", 100 * np.std(by_scene) / np.sqrt(240), tolerance=0.1)

# %% [markdown]
# To find Δ above zero in four experiments out of five takes {glue:text}`participants_low` participants if
# people are like the low-capacity networks, and about {glue:text}`participants_high` if they are like the
# others. That is with new scenes for each. One set of 240 scenes has its own luck, with an SD of
# {glue:text}`scene_luck_low` and {glue:text}`scene_luck_high` points.
# [`cuebook experiment`](../book/manual/people.md)
# writes this same page for such a study, and `cuebook score` sets the results beside a network's.
#
# ## Things to try
#
# - `cuebook run observer -p scene_ms 50` shortens the glimpse, and says how to open the page. Does the cue
#   matter more to you then?
# - `cuebook run observer -p count 400` gives a session of twenty minutes. How wide is your interval now?
