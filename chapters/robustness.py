# %% [markdown]
# # How robust is it?
#
# Every simulation rests on choices that its authors had no reason to vary. Which of the conclusions of
# {cite:t}`thorat2018` survive when we vary them? And is "representational capacity" the right name for what
# matters? Their low-capacity stream was trained on a poorer task, but it is also the only one that is tested
# on images unlike those it was trained on. The cue might be repairing nothing but that *shift*.
#
# **Prediction.** Δ is larger for low than for high capacity under every choice, and stays under 3 for high,
# although its size depends on the recipe. And it is the shift that matters: any stream will have a small Δ
# inside its training range and a large one outside, whether that range is narrow or wide.

# %% tags=["parameters"]
seeds = 10  # networks of each kind
fraction = 1.0  # of every schedule; a network whose table the record lacks is trained and tested
data: str | None = None  # your own images (see the manual); None is Fashion-MNIST
invert = False  # for dark objects on a light ground
device = "cpu"

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from lib.claims import Above, Below, Verdict, judge, judge_seeds, judge_worst, our_claim, worst_of
from lib.errors import BadInput
from lib.feedback.asking import Presentation
from lib.feedback.evaluation import performance
from lib.feedback.questions import draw_trials
from lib.feedback.record import get_network
from lib.feedback.settings import Settings
from lib.plots import (
    CAPACITY_COLOURS,
    CAPACITY_NAMES,
    CUE_COLOURS,
    CUE_NAMES,
    dots,
    dots_table,
    key,
    zero_line,
)
from lib.results import report, report_claims, report_table, show_figure
from lib.statistics import difference_interval, mean_interval, percent_interval
from lib.stimuli.datasets import is_fashion_mnist, load_images
from lib.stimuli.scenes import SceneRange
from lib.studies import robustness, sensitivity, shifts
from lib.style import COLOURS, GREY, INK, PAGE_WIDTH, label_panels, use_style
from lib.tables import by_seed

if not 1 <= seeds <= 100:
    raise BadInput(f"seeds must be between 1 and 100, not {seeds}")
use_style()
images = load_images(data, invert)
full_run = is_fashion_mnist(images) and fraction == 1 and seeds >= 10

# %% [markdown]
# ## One choice at a time
#
# We start from the networks of 32 units, and change one thing while keeping the authors' full schedule:
#
# - the gain goes *inside* the ReLU, as in the paper's equation, so that no response can turn negative;
# - Adam, at its usual rate of 0.001, replaces plain gradient descent in all three stages;
# - every stage stops after a tenth of its steps;
# - no stage sees noise images, so that "none of these" is never the right output;
# - the hidden layer has 4 units, or 128;
# - a second hidden layer of 32 units lies above the cued one;
# - the hidden units are connected to each other, and take four steps, each under the cue.
#
# The last two streams have 2% more parameters than the paper's. Every kind of network gets
# {glue:text}`robustness_seeds` seeds.
#
# Each choice gets the same claim, and three further claims follow it. The bound of 3 points is the one by
# which we [judged the paper](capacity_limits.ipynb).

# %%
WORDING = {
    "gain-inside": "with the gain inside the ReLU",
    "adam": "under Adam",
    "tenth": "on a tenth of the schedule",
    "no-noise": "without noise images",
    "4-units": "with 4 units",
    "128-units": "with 128 units",
    "two-layer": "with two hidden layers",
    "recurrent": "in a recurrent stream",
}
ORDERING = {
    name: our_claim(
        f"robust.{name}",
        f"Δ is larger for low than for high capacity {words}",
        Above(0),
        unit="points",
    )
    for name, words in WORDING.items()
}

# %%
SMALL_WHEN_HIGH = our_claim(
    "robust.small-when-high", "With high capacity Δ is under 3 for every choice", Below(3), unit="points"
)
READY_HELPS = our_claim(
    "robust.uninformative",
    "With low capacity the uninformative cue helps under every choice",
    Above(0),
    unit="points",
)
SCHEDULE_MATTERS = our_claim(
    "robust.schedule",
    "With low capacity the full schedule gives a larger Δ than a tenth of it",
    Above(0),
    unit="points",
)

# %% [markdown]
# The design is a list of networks, each under the name of its variant. There are too many to ship, so this
# chapter reads *tables* from the record. Each holds one network's performance on
# {glue:text}`robustness_scenes` test scenes, with its settings and a fingerprint of the code.
# `cuebook reproduce --only robustness` trains and tests them all again.

# %%
design = robustness.design(seeds, fraction)
table = robustness.measurements(design, images, device)
own = table[table["own_task"]]
varied = own[own["variant"].isin(robustness.CHOICES)]


# %% tags=["hide-input"]
def variants(names):
    """A row for each kind of network in the design that has one of these names."""
    rows = []
    for name, each in design:
        if name in names and each.seed == 0:
            given = each.model_dump(exclude={"capacity", "seed"}, exclude_defaults=True)
            text = ", ".join(f"{field}={value!r}" for field, value in given.items())
            rows.append({"variant": name, "settings": text, "capacity": each.capacity})
    return pd.DataFrame(rows).groupby(["variant", "settings"], sort=False).agg(" and ".join).reset_index()


report_table("robustness_choices", variants(robustness.CHOICES))
report("robustness_seeds", seeds)
report("robustness_scenes", robustness.SCENES)

# %% [markdown]
# Every row of the results is made in the same way: get the network, and test it on its scenes. The book ships
# the first network, so we can make that row again and compare it with the stored one.

# %%
settings = Settings(hidden=32, capacity="low", seed=0, fraction=fraction)
network = get_network(settings, images, device).network
afresh = performance(network, images.test, robustness.SCENES, settings.seed)

stored = own.query("variant == 'paper' and capacity == 'low' and seed == 0")
assert all(abs(afresh[cue] - stored[cue].item()) < 0.1 for cue in CUE_NAMES)
report("robustness_first_delta", afresh["delta"], tolerance=0.1)

# %% [markdown]
# Both give a Δ of {glue:text}`robustness_first_delta`. Here are all the rows.

# %% tags=["hide-input"]
NAMES = {
    "paper": "as in\nthe paper",
    "gain-inside": "gain\ninside",
    "adam": "Adam",
    "tenth": "a tenth of\nthe steps",
    "no-noise": "no noise\nimages",
    "4-units": "H = 4",
    "128-units": "H = 128",
    "two-layer": "two\nlayers",
    "recurrent": "recurrent",
}
drawn = varied.eval("ready = uninformative - probe_only")
figure, axes = plt.subplots(2, figsize=(PAGE_WIDTH, 5.2), sharex=True)
for panel, step, label in zip(axes, ("delta", "ready"), ("Δ", "“Ready?” minus no cue"), strict=True):
    dots(panel, drawn, "variant", step, "capacity", CAPACITY_COLOURS, label=NAMES.get)
    zero_line(panel)
    panel.axvspan(-0.5, 0.5, color=GREY, alpha=0.08, lw=0)
    panel.set_ylabel(f"{label} (points)")
label_panels(axes)
key(figure, CAPACITY_COLOURS, CAPACITY_NAMES)
show_figure(
    "robustness-choices",
    figure,
    caption="Δ (a) and the benefit of the uninformative cue (b) under each choice, with 32 units unless "
    "stated. Small dots are seeds, large dots their mean, and bars its 95% interval. In (a), low capacity "
    "(purple) stays above high (green), least so with 4 units.",
    alt="Delta for each choice. In each, the low-capacity networks lie above the high-capacity ones.",
    table=dots_table(figure),
)

# %% tags=["hide-input"]
kinds = dict(list(varied.groupby(["variant", "capacity"], sort=False)))
scores = varied.groupby(["capacity", "variant"], sort=False)[[*CUE_NAMES, "delta"]].agg(mean_interval)
for capacity, name in CAPACITY_NAMES.items():
    shown = scores.loc[capacity].rename(columns=CUE_NAMES | {"delta": "Δ"})
    report_table(
        f"robustness_scores_{capacity}", shown.rename_axis(index=None, columns=name), tolerance=0.001
    )


def exceeds(claim, first, second):
    """Judge the difference in Δ between two sets of networks."""
    return judge(claim, difference_interval(first["delta"], second["delta"]), full_run=full_run)


low, high = ([kinds[name, capacity] for name in robustness.CHOICES] for capacity in ("low", "high"))
findings = [
    *(exceeds(claim, kinds[name, "low"], kinds[name, "high"]) for name, claim in ORDERING.items()),
    judge_worst(SMALL_WHEN_HIGH, [each["delta"] for each in high], full_run=full_run),
    judge_worst(READY_HELPS, [each.eval("uninformative - probe_only") for each in low], full_run=full_run),
    exceeds(SCHEDULE_MATTERS, kinds["paper", "low"], kinds["tenth", "low"]),
]
for name in ("paper", "no-noise"):
    boost = mean_interval(kinds[name, "low"].eval("uninformative - probe_only"))
    report(f"robustness_ready_{name}", boost, tolerance=0.001)
survived = sum(each.verdict == Verdict.SUPPORTED for each in findings if each.claim in ORDERING.values())
report("robustness_survived", survived if full_run else np.nan)  # a withheld verdict is not a zero
report("robustness_changes", len(ORDERING))
report_claims(findings, tolerance=0.001)

# %% [markdown]
# The main conclusion survives {glue:text}`robustness_survived` of the {glue:text}`robustness_changes` changes
# ({numref}`robustness-choices`). It does not need negative gains, the authors' optimiser, their long schedule
# or their noise images, nor a stream of one layer. With 4 units the streams learn little, and the effect is
# smallest. With high capacity Δ is under 3 throughout. The size of Δ is less secure than its sign: with low
# capacity it is {glue:text}`robust.schedule.ours` points smaller on a tenth of the schedule, and it is
# smaller without noise images too.
#
# One result does rest on a choice. Without noise images, "Ready?" adds only
# {glue:text}`robustness_ready_no-noise` points to the low-capacity network, against
# {glue:text}`robustness_ready_paper` with them, and performance with no cue is far higher. So most of what
# the uninformative cue does is to undo the noise training, which taught the stream to dismiss unfamiliar
# scenes. That is [the account we proposed earlier](feedback_analysis), though a small benefit remains that it
# does not explain.
#
# ## Does recurrence do the cue's work?
#
# A recurrent stream feeds its own activity back, and can take several steps over a hard scene. If that did
# what the cue does, it would score higher with no cue, and have less to gain from one. We predict that it
# does not. One pilot network had shown us a large Δ.
#
# The authors' recipe needs one addition here, or training diverges: the lateral weights may not amplify
# (their spectral norm is held to 1), and their gradient is clipped. We chose both bounds by the training
# loss.

# %%
NO_SUBSTITUTE = our_claim(
    "recurrence.no-substitute",
    "With low capacity, the paper's stream with the informative cue beats a recurrent one with “Ready?”",
    Above(0),
    unit="points",
)
STILL_NEEDED = our_claim(
    "recurrence.delta-stays",
    "With low capacity, recurrence lowers Δ by less than 3 points",
    Below(3),
    unit="points",
)

# %% tags=["hide-input"]
plain, recurrent = (kinds[name, "low"].set_index("seed") for name in ("paper", "recurrent"))
for name in ("probe_only", "uninformative"):
    report(f"robustness_recurrence_{name}", mean_interval(recurrent[name] - plain[name]), tolerance=0.001)
report("robustness_recurrent_delta", mean_interval(recurrent["delta"]), tolerance=0.001)
findings = [
    judge_seeds(NO_SUBSTITUTE, plain["informative"] - recurrent["uninformative"], full_run=full_run),
    judge_seeds(STILL_NEEDED, plain["delta"] - recurrent["delta"], full_run=full_run),
]
report_claims(findings, tolerance=0.001)

# %% [markdown]
# It does not. Seed for seed, recurrence changes the score by {glue:text}`robustness_recurrence_probe_only`
# points with no cue and {glue:text}`robustness_recurrence_uninformative` with "Ready?". The category adds
# {glue:text}`robustness_recurrent_delta`. Its seeds scatter too much to show that Δ falls by less than 3.
# This is a weak kind of recurrence, and it too learned only from single sharp objects, so nothing taught it
# to undo blur or clutter. But neither does it raise the scores with high capacity, where it met both.
#
# ## Capacity, or a shift?
#
# Between the paper's two streams we train *graded* ones, each on part of the range of clutter and blur, with
# the recipe of the high-capacity one. The probe network and the cue learn the full range, as before. We then
# test every stream at each number of objects and each blur, on a quarter as many scenes a cell.

# %% tags=["hide-input"]
report_table("robustness_grades", variants(["graded"]))


# %% tags=["hide-input"]
def stream_name(objects, blur):
    clutter = "one object" if objects == 1 else f"1–{objects:g} objects"
    return ", ".join([clutter, f"blur 0–{blur:g}" if blur else "no blur"])


graded = table[table["variant"].isin(robustness.BY_CELL)]
cells = graded[~graded["own_task"]]
streams = ["stream_objects", "stream_blur"]

figure, axes = plt.subplots(3, 3, figsize=(PAGE_WIDTH, 5.9), subplot_kw={"visible": False})
for (objects, blur), rows in cells.groupby(streams):
    panel = axes[(4, 2, 1).index(objects), (0, 2, 4).index(blur)]
    means = rows.pivot_table("delta", "objects", "blur")
    image = panel.imshow(means, cmap="Purples", vmin=0, vmax=25, origin="lower", aspect="auto")
    for (row, column), value in np.ndenumerate(means.to_numpy()):
        text, colour = f"{value:z.0f}".replace("-", "−"), "white" if value > 15 else INK
        panel.text(column, row, text, ha="center", va="center", fontsize=8, color=colour)
    outline = {"fill": False, "color": COLOURS["site2"], "lw": 2, "clip_on": False, "zorder": 3}
    panel.add_patch(plt.Rectangle((-0.5, -0.5), blur + 1, objects, **outline))
    panel.set_xticks(range(means.shape[1]), means.columns.astype(int))
    panel.set_yticks(range(len(means)), means.index.astype(int))
    panel.set(visible=True, title=stream_name(objects, blur), xlabel="blur SD (pixels)", ylabel="objects")
figure.colorbar(image, ax=axes, label="Δ (points)", shrink=0.5, extend="both", pad=0.02)
show_figure(
    "robustness-cells",
    figure,
    caption="Mean Δ of each stream. Each panel is named for the stream's training range, which is "
    "outlined in yellow; the paper's low and high streams are at bottom left and top right. "
    "Δ is smaller inside the outline than outside it. Far outside, at blur 6, it mostly falls again.",
    alt="Seven heat maps of delta by number of objects and blur. Delta is mostly small inside each stream's "
    "outlined training range and large outside it.",
    table=cells.assign(stream=[stream_name(*each) for each in cells[streams].to_numpy()])
    .groupby(["stream", "objects", "blur"], as_index=False)["delta"]
    .mean()
    .rename(columns={"blur": "blur_sd_pixels", "delta": "mean_delta_points"}),
)

# %% [markdown]
# Scenes outside a stream's range are also harder, and that alone might raise Δ. So we compare each graded
# stream with the high-capacity one *on the same scenes*, up to blur 4.

# %%
OUTSIDE = our_claim(
    "shift.outside",
    "Outside its range, a graded stream has a larger Δ than the high one on those scenes",
    Above(0),
    unit="points",
)
INSIDE = our_claim(
    "shift.inside",
    "Inside its range, a graded stream's Δ is less than 3 above the high one's",
    Below(3),
    unit="points",
)

# %%
usual = cells[cells["blur"] <= 4]
widest = usual.query("variant == 'paper' and capacity == 'high'")


def beside_the_widest(stream, inside):
    """Each seed's mean Δ in the cells inside the stream's range, or outside: its own, and the widest's."""
    objects, blur = stream[streams].iloc[0]
    return [
        rows[((rows["objects"] <= objects) & (rows["blur"] <= blur)) == inside]
        .groupby("seed")[["delta"]]
        .mean()
        for rows in (stream, widest)
    ]


between = dict(list(usual[usual["variant"] == "graded"].groupby(streams)))

# %% tags=["hide-input"]
excess = {
    claim: {name: exceeds(claim, *beside_the_widest(rows, inside)) for name, rows in between.items()}
    for claim, inside in ((INSIDE, True), (OUTSIDE, False))
}
excesses = pd.DataFrame(
    {
        f"Δ above the high stream's, {side}": {
            stream_name(*name): each.estimate for name, each in found.items()
        }
        for side, found in zip(("inside", "outside"), excess.values(), strict=True)
    }
)
report_table("robustness_excess", excesses, tolerance=0.001)
report_claims([worst_of(found.values()) for found in excess.values()], tolerance=0.001)

# %% [markdown]
# Outside its range, every graded stream has a larger Δ than the widest stream has on the same scenes. Inside,
# the excess is much smaller, but it is about 3 for the streams that met no blur, so that prediction stays
# open. The pattern follows the kind of shift, too ({numref}`robustness-cells`): a stream that knows blur but
# not clutter needs the cue mainly for clutter, and the reverse.
#
# Those cues were all trained for the full range, so "Ready?" can harm the easiest scenes. That inflates Δ
# inside a narrow range, as in the low-capacity stream's one outlined cell. The cleanest test moves the
# *task*, and trains the probe network and the cue for it. We give the low-capacity stream the task that it
# was made for, one sharp object. And we give the high-capacity stream one that it was not made for, blur 6,
# beside a stream that was trained there. Noise images spoil that test, as we explain below, so we then
# repeated it without them, with the same prediction.

# %% tags=["hide-input"]
report_table("robustness_tasks", variants(robustness.TASKS))

# %%
GRADED = our_claim(
    "shift.graded", "A stream trained on half the range has a Δ between low and high", Above(0), unit="points"
)
LOW_AT_HOME = our_claim(
    "shift.low-at-home",
    "A low-capacity stream has a Δ under 3 when the task is its own",
    Below(3),
    unit="points",
)
HIGH_ABROAD = our_claim(
    "shift.high-abroad",
    "At blur 6, the high-capacity stream has a larger Δ than one trained there",
    Above(0),
    unit="points",
)
ABROAD_WITHOUT_NOISE = our_claim(
    "shift.high-abroad-no-noise",
    "At blur 6 and without noise images, the high-capacity stream has a larger Δ than one trained there",
    Above(0),
    unit="points",
)

# %% tags=["hide-input"]
moved, on_full_range = own[own["variant"].isin(robustness.TASKS)], graded[graded["own_task"]]

TASK_NAMES = {
    "low-at-home": "one sharp\nobject",
    "high-abroad": "blur 6",
    "heavy-at-home": "blur 6",
    "high-abroad-no-noise": "blur 6,\nno noise",
    "heavy-at-home-no-noise": "blur 6,\nno noise",
}
colours = CAPACITY_COLOURS | {"other": INK}
drawn = own.assign(kind=own["capacity"].mask(own["variant"].str.match("graded|heavy"), "other"))
drawn["stream"] = [f"{objects:g}\n{blur:g}" for objects, blur in drawn[streams].to_numpy()]
figure, (left, right) = plt.subplots(1, 2, figsize=(PAGE_WIDTH, 3.3), sharey=True, width_ratios=[7, 5.5])
dots(left, drawn.loc[on_full_range.index].sort_values(streams), "stream", "delta", "kind", colours, spread=0)
dots(right, drawn.loc[moved.index], "variant", "delta", "kind", colours, spread=0, label=TASK_NAMES.get)
for panel in (left, right):
    panel.tick_params("x", labelsize=8)
    zero_line(panel)
left.set(title="the paper's task", ylabel="Δ (points)")
left.set_xlabel("the stream's most objects (above) and most blur (below)")
right.set(title="other tasks", xlabel="task")
label_panels([left, right])
key(figure, colours, CAPACITY_NAMES | {"other": "graded (a), or trained at blur 6 (b)"})
show_figure(
    "robustness-tasks",
    figure,
    caption="(a) On the paper's task, Δ falls as the stream's training range widens. (b) On other tasks, it "
    "is smaller for a stream that was trained on the task (purple, black) than for one that was not (green).",
    alt="Delta falls as the stream's training range widens. On other tasks it is small when the stream was "
    "trained on the task.",
    table=dots_table(figure),
)

# %% tags=["hide-input"]
task = dict(list(moved.groupby("variant")))
halfway = on_full_range.query("stream_objects == 2 and stream_blur == 2")
steps = (kinds["paper", "low"], halfway), (halfway, kinds["paper", "high"])
findings = [
    worst_of(exceeds(GRADED, *pair) for pair in steps),
    judge_seeds(LOW_AT_HOME, task["low-at-home"]["delta"], full_run=full_run),
    exceeds(HIGH_ABROAD, task["high-abroad"], task["heavy-at-home"]),
    exceeds(ABROAD_WITHOUT_NOISE, task["high-abroad-no-noise"], task["heavy-at-home-no-noise"]),
]
report_claims(findings, tolerance=0.001)

# %% [markdown]
# At home, the low-capacity stream has no use for the cue: its Δ is {glue:text}`shift.low-at-home.ours`, as
# small as the high-capacity stream's. At blur 6 the high-capacity stream has the largest Δ in this chapter,
# but for a poor reason. Here is the probability, in percent, that it gives to "none of these" at that blur,
# and its TP − FP with no cue.

# %%
scenes = draw_trials(images.test, 1000, scene_range=SceneRange.fixed(blur=robustness.HEAVY_BLUR))
widest_streams = [each for name, each in design if name == "paper" and each.capacity == "high"]
outputs = [
    Presentation(get_network(each, images, device).network.cpu(), scenes).probabilities()
    for each in widest_streams
]
report(
    "robustness_dismissed",
    percent_interval(100 * float(each[:, -1].mean()) for each in outputs),
    tolerance=0.05,
)
report("robustness_abroad_uncued", task["high-abroad"]["probe_only"].mean(), tolerance=0.001)

# %% [markdown]
# They are {glue:text}`robustness_dismissed`% and {glue:text}`robustness_abroad_uncued` points.
# The only images so blurred that this stream has seen were noise, and it takes the scenes for noise. "Ready?"
# must go on rejecting noise, so it cannot mend that, and the informative cue can. Without noise images the
# shifted stream's Δ exceeds that of the stream trained there by
# {glue:text}`shift.high-abroad-no-noise.ours` points ({numref}`robustness-tasks`b). That is the predicted
# direction, but a small effect beside the paper's.
#
# ## A shift, or a loss?
#
# In all those tests, a stream that meets unfamiliar scenes may also have lost information about them. To pull
# the two apart we change the high-capacity stream of 32 units in three ways, and train its probe network and
# cue afresh.
#
# - **Upside down**, and **inverted** in contrast. Once the stream has learned, every image reaches it changed
#   in a way that could be undone exactly. These are shifts that lose nothing *in the image*.
# - **Coarse** labels. The stream learns from the full range of scenes, but is told only which of two halves
#   of the categories is there. That is a loss with no shift.
#
# If the shift alone matters, the first two should have a large Δ and the third a small one. As a yardstick
# for what a hidden layer still holds, we train the [decoder of the last chapter](sensitivity_or_bias) on it.
# It should then read the paper's two streams about equally well. We wrote the predictions first. A pilot on
# one network then showed that inversion stops the stream working, and we changed nothing.

# %%
LOSSLESS = our_claim(
    "shift.lossless",
    "Each shift that loses nothing raises a high-capacity stream's Δ",
    Above(0),
    unit="points",
)
NO_SHIFT = our_claim(
    "capacity.no-shift", "A stream trained on coarse labels has a Δ under 3", Below(3), unit="points"
)
NOTHING_LOST = our_claim(
    "capacity.ceiling",
    "The decoder does less than 3 points better on a high-capacity hidden layer than on a low-capacity one",
    Below(3),
    unit="points",
)

# %%
changed = shifts.measurements(images, seeds, fraction, device)
low_streams = sensitivity.measurements(images, [32], seeds, fraction, device).loc[32]

# %% tags=["hide-input"]
compared = pd.concat(
    {"low capacity": low_streams} | {name: changed.loc[name] for name in changed.index.unique(0)}
)
compared = compared.droplevel(1).rename({"unchanged": "high capacity", "upside-down": "upside down"})
colours = CUE_COLOURS | {"decoder": INK}
figure, panel = plt.subplots(figsize=(PAGE_WIDTH, 3.3))
dots(panel, by_seed(compared[list(colours)], "stream", "read", "points"), "stream", "points", "read", colours)
panel.set(xlabel="stream of 32 units", ylabel="TP − FP (points)")
key(figure, colours, CUE_NAMES)
show_figure(
    "robustness-shifts",
    figure,
    caption="The paper's two streams, and the high-capacity one after three changes. The decoder (black) "
    "shows how much can be read from the uncued hidden layer.",
    alt="Five kinds of stream. The cues lie between no cue and the decoder, except in the inverted one, "
    "which scores zero under every cue.",
    table=dots_table(figure),
)
scores = compared[[*colours, "delta"]].groupby(level=0, sort=False).agg(mean_interval)
report_table("robustness_shifts", scores.rename(columns=CUE_NAMES | {"delta": "Δ"}), tolerance=0.001)
raised = [(changed.loc[name] - changed.loc["unchanged"])["delta"] for name in ("upside-down", "inverted")]
report("robustness_upside_down", mean_interval(raised[0]), tolerance=0.001)
decoded = changed["decoder"]
report(
    "robustness_upside_down_loss",
    mean_interval(decoded["unchanged"] - decoded["upside-down"]),
    tolerance=0.001,
)
for name in ("informative", "decoder"):
    report(f"robustness_inverted_{name}", changed.loc["inverted"][name].mean(), tolerance=0.001)
lost = difference_interval(decoded["unchanged"], low_streams["decoder"])
findings = [
    judge_worst(LOSSLESS, raised, full_run=full_run),
    judge_seeds(NO_SHIFT, changed.loc["coarse"]["delta"], full_run=full_run),
    judge(NOTHING_LOST, lost, full_run=full_run),
]
report_claims(findings, tolerance=0.001)

# %% [markdown]
# All three claims fail ({numref}`robustness-shifts`). Turning the images upside down does raise Δ, by
# {glue:text}`robustness_upside_down` points. But it also costs the decoder
# {glue:text}`robustness_upside_down_loss`, so in the hidden layer shift and loss are still mixed. Inversion
# loses nothing there: the decoder reads {glue:text}`robustness_inverted_decoder`, more than before. Yet that
# network scores {glue:text}`robustness_inverted_informative` even with the informative cue. Its Δ is a floor,
# and a cue trained by another recipe than the authors' might lift it.
#
# The other test is clear: a shift is not necessary. With coarse labels Δ is
# {glue:text}`capacity.no-shift.ours`, on the very range of scenes that the stream learned from. And the
# paper's low-capacity stream has lost something: the decoder gets {glue:text}`capacity.ceiling.ours` points
# more from the high-capacity one. That is still a small part of the gap between the two with no cue.
#
# We noticed one pattern afterwards. Inversion aside, the further one of these networks falls short of its
# decoder, the larger its Δ. The cue seems to recover part of what the hidden layer holds and the frozen
# read-out misses, whatever made it miss. That fits the last chapter, where a trained read-out left the
# category little to add.
#
# ## The answer
#
# That Δ is larger with low capacity survives every change. The uninformative cue always helps too, but with
# 32 units, the only size at which we tested this, most of its benefit comes from training with noise images.
#
# With the paper's labels, Δ goes with the shift. The same low-capacity stream has a large Δ or almost none,
# depending on whether the task goes beyond what it was trained on, and Δ grows by degrees as the training
# range narrows. This agrees with the authors' definition, under which capacity is low only relative to a
# task. But our prediction that only the shift matters is wrong, since coarse labels raise Δ with no shift at
# all. Nor have we shown that a shift is enough: the one that cost the hidden layer nothing stopped the
# network working.
#
# All of these streams are dense. The [next chapter](convolutional_streams) changes that.
#
# ## Things to try
#
# - `cuebook run robustness -p seeds 3` keeps only the first three seeds. How much wider are the intervals,
#   and which effects could you no longer tell from zero?
# - `cuebook train --hidden 32 --capacity low --no-noise --optimiser adam --out both.safetensors`, then
#   `cuebook evaluate both.safetensors`, changes two things at once. Do their effects on Δ add up?
# - `cuebook train --hidden 6 --capacity low --out six.safetensors`, then `cuebook evaluate six.safetensors`,
#   tries a size between 4 and 8. Has the effect appeared? A [sweep](../book/manual/sweeps.md) tries many
#   sizes and seeds.
