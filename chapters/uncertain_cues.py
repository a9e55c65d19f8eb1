# %% [markdown]
# # Unreliable and vague cues
#
# The cue of {cite:t}`thorat2018` always names the very category that the network will be asked about. Real
# hints are worse. They may be *unreliable*, and name the wrong thing. Or they may be *vague*, and say
# "footwear" where the question is about sandals. Does a network learn to discount an unreliable cue, and what
# does a vague one give?
#
# **Prediction.** A cue that is often wrong in training has less effect, for good and for ill, and that pays.
# A vague cue helps, but less than an exact one. When we wrote this we knew what happens if the cue is made
# unreliable or vague at test alone: its benefit goes.

# %% tags=["parameters"]
seeds = 10  # networks; the record has ten
validities = [1.0, 0.75, 0.5, 0.1]  # how often the cue is right in training; 1 and 0.5 are always run
groups: str | None = None  # a CSV of categories and their groups (see the manual); None is ours
count = 4000  # test scenes for each network, where the chapter tests it afresh
fraction = 1.0  # of every schedule; a cue whose table the record lacks is trained and tested
data: str | None = None  # your own images (see the manual); None is Fashion-MNIST
invert = False  # for dark objects on a light ground

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
import torch

from lib.claims import Above, Between, judge_seeds, our_claim
from lib.errors import BadInput
from lib.feedback.asking import Presentation
from lib.feedback.cues import Templates, of_cue
from lib.feedback.evaluation import cost
from lib.feedback.groups import read_groups
from lib.feedback.questions import draw_trials
from lib.feedback.record import get_network
from lib.feedback.settings import Settings
from lib.plots import dots, dots_table, key, zero_line
from lib.results import report, report_claims, report_table, show_figure
from lib.statistics import mean_interval
from lib.stimuli.datasets import is_fashion_mnist, load_images
from lib.studies import uncertain
from lib.style import COLOURS, INK, PAGE_WIDTH, label_panels, use_style

if not 1 <= seeds <= 20:
    raise BadInput(f"seeds must be between 1 and 20, not {seeds}")
use_style()
images = load_images(data, invert)
categories = len(images.categories)
if groups:
    grouping = read_groups(groups, images.categories)
elif is_fashion_mnist(images):
    grouping = uncertain.GROUPS
else:
    grouping = tuple("first half" if 2 * each < categories else "second half" for each in range(categories))
validities = sorted({1.0, 0.5, 1 / categories, *validities}, reverse=True)
full_run = is_fashion_mnist(images) and (groups, fraction) == (None, 1) and seeds >= 10 and count >= 4000

# %% [markdown]
# ## An unreliable cue
#
# We take the low-capacity networks of 32 units, keep their streams and probe networks, and train their cues
# again by the authors' recipe. One thing changes: the cue names the probed category only with some
# probability, its *validity*, and otherwise names any other. At one in ten it says nothing at all.
#
# In the test, every question comes after a valid cue, after an invalid one, and after "Ready?", which is
# neutral. The *benefit* is what the valid cue adds to the neutral one, so it is the paper's Δ. The *cost* is
# what the invalid cue takes away. A cue that is right with probability $P$ is then *worth*
#
# $$P \cdot \text{benefit} - (1 - P) \cdot \text{cost}.$$

# %%
LESS_COST = our_claim(
    "uncertain.less-cost",
    "An invalid cue costs less after training at a validity of 50% than at 100%",
    Above(0),
    unit="points",
)
LESS_BENEFIT = our_claim(
    "uncertain.less-benefit",
    "A valid cue gives less after training at a validity of 50% than at 100%",
    Above(0),
    unit="points",
)

# %%
PAYS = our_claim(
    "uncertain.pays",
    "A cue that is right half of the time is worth more if it was also so in training",
    Above(0),
    unit="points",
)
IGNORED = our_claim(
    "uncertain.ignored",
    "After training at chance validity, valid and invalid cues differ by at most 3 points",
    Between(-3, 3),
    unit="points",
)

# %% [markdown]
# The record keeps each cue's scores on 20,000 test scenes. `cuebook reproduce --only uncertain` makes them
# again.

# %%
scores = uncertain.measurements(images, validities, grouping, seeds, fraction)
scores = scores.assign(benefit=scores["delta"], cost=scores.apply(cost, axis=1))


def trained_at(validity):
    return scores.loc[f"valid-{100 * validity:g}"]


def worth(cue, validity):
    return validity * cue["benefit"] - (1 - validity) * cue["cost"]


# %% tags=["hide-input"]
EFFECTS = {"valid cue": COLOURS["informative"], "invalid cue": COLOURS["site1"]}
TRAINING = {"trained at this validity": INK, "trained at 100%": COLOURS["low"]}
points = {}
for validity in validities:
    cue, name = trained_at(validity), f"{100 * validity:.3g}"
    values = cue["benefit"], -cue["cost"], worth(cue, validity), worth(trained_at(1), validity)
    points |= {(name, what): each for what, each in zip(EFFECTS | TRAINING, values, strict=True)}
drawn = pd.concat(points, names=["validity", "cue"]).rename("points").reset_index()
figure, axes = plt.subplots(1, 2, figsize=(PAGE_WIDTH, 3.4), sharey=True)
for panel, colours in zip(axes, (EFFECTS, TRAINING), strict=True):
    dots(panel, drawn, "validity", "points", "cue", colours, spread=0.5, joined=True)
    zero_line(panel)
axes[0].set(xlabel="validity in training (%)", ylabel="TP − FP, minus “Ready?” (points)")
axes[0].set_title("each kind of trial")
axes[1].set(xlabel="validity in the test (%)", title="all trials: the cue's worth")
label_panels(axes)
key(figure, EFFECTS | TRAINING)
show_figure(
    "uncertain-validity",
    figure,
    caption="(a) What a valid and an invalid cue do, by the validity in training. (b) The worth of a cue at "
    "each validity, if it was trained at that validity (black) or was always right (purple). Small dots are "
    "seeds, large dots their mean, and bars its 95% interval.",
    alt="As validity falls, the effects of valid and invalid cues draw together. A cue that was trained at "
    "its validity is always worth something; one that was always right does harm below 50%.",
    table=dots_table(figure),
)

# %% tags=["hide-input"]
exact, halfway, chance = trained_at(1), trained_at(0.5), trained_at(1 / categories)
for name, cue in {"exact": exact, "halfway": halfway}.items():
    for effect, values in (*cue[["benefit", "cost"]].items(), ("worth", worth(cue, 0.5))):
        report(f"uncertain_{name}_{effect}", mean_interval(values), tolerance=0.001)
report("uncertain_chance_benefit", mean_interval(chance["benefit"]), tolerance=0.001)
findings = [
    judge_seeds(LESS_COST, exact["cost"] - halfway["cost"], full_run=full_run),
    judge_seeds(LESS_BENEFIT, exact["benefit"] - halfway["benefit"], full_run=full_run),
    judge_seeds(PAYS, worth(halfway, 0.5) - worth(exact, 0.5), full_run=full_run),
    judge_seeds(IGNORED, chance["benefit"] + chance["cost"], full_run=full_run),
]
report_claims(findings, tolerance=0.001)

# %% [markdown]
# The network does discount the cue, and it gives up the cost sooner than the benefit
# ({numref}`uncertain-validity`a). A cue that was always right has a benefit of
# {glue:text}`uncertain_exact_benefit` points and a cost of {glue:text}`uncertain_exact_cost`, so that it is
# worth {glue:text}`uncertain_exact_worth` once it is wrong half of the time. Trained at that validity, it
# keeps a benefit of {glue:text}`uncertain_halfway_benefit` at a cost of {glue:text}`uncertain_halfway_cost`,
# and is worth {glue:text}`uncertain_halfway_worth`. Nothing in the network judges how far to trust a cue:
# training finds templates that do little harm when they are wrong.
#
# At chance validity the two kinds of trial are alike, but both still beat "Ready?", by
# {glue:text}`uncertain_chance_benefit` points. That cannot be information. The neutral cue alone also
# [learns to say No to noise](capacity_limits.ipynb), which is the likely cause. So every benefit here is
# flattered by about that much, and every cost understated.
#
# ## A vague cue
#
# Now the cue is always right, but names only the group to which the probed category belongs.

# %% tags=["hide-input"]
members = pd.DataFrame({"group": grouping, "categories": images.categories})
report("uncertain_group_count", len(set(grouping)))
report_table("uncertain_groups", members.groupby("group", as_index=False).agg(", ".join))

# %% [markdown]
# There are two ways to get such a cue. We can train it. Or we can take the exact cue's templates and average
# them within each group, as an observer might who expects any of three shoes.

# %%
VAGUE_HELPS = our_claim("vague.helps", "A trained vague cue beats “Ready?”", Above(0), unit="points")
VAGUE_IS_LESS = our_claim("vague.less", "An exact cue beats a vague one", Above(0), unit="points")
TRAINING_MATTERS = our_claim(
    "vague.trained", "A trained vague cue beats the average of the exact ones", Above(0), unit="points"
)

# %%
together = torch.tensor([[ours == theirs for theirs in grouping] for ours in grouping]).float()
averaging = together / together.sum(dim=1, keepdim=True)


@torch.no_grad()
def benefit_of_averages(seed):
    network = get_network(Settings(hidden=32, capacity="low", seed=seed, fraction=fraction), images).network
    shown, templates = Presentation(network, draw_trials(images.test, count, seed)), network.cue()
    averages = Templates(*(averaging @ table[:-1] for table in templates))
    return (shown.score(averages) - shown.score(of_cue(templates, -1)))["performance"]


averaged = pd.Series([benefit_of_averages(seed) for seed in range(seeds)]).rename_axis("seed")

# %% tags=["hide-input"]
vague = scores.loc["vague"]["benefit"]
benefits = {"exact": exact["benefit"], "vague, trained": vague, "vague, averaged": averaged}
figure, panel = plt.subplots(figsize=(0.6 * PAGE_WIDTH, 2.9))
drawn = pd.concat(benefits, names=["cue"]).rename("benefit").reset_index()
dots(panel, drawn, "cue", "benefit", colours=COLOURS["informative"])
zero_line(panel)
panel.set(xlabel="cue", ylabel="benefit (points)")
show_figure(
    "uncertain-vague",
    figure,
    caption="What each cue adds to “Ready?”, in the same networks.",
    alt="The benefit of an exact cue, a trained vague cue and an averaged one.",
    table=dots_table(figure),
)
report("uncertain_averaged", mean_interval(averaged), tolerance=0.1)
report("uncertain_vague_share", 100 * vague.mean() / exact["benefit"].mean(), tolerance=0.01, digits=0)
findings = [
    judge_seeds(VAGUE_HELPS, vague, full_run=full_run),
    judge_seeds(VAGUE_IS_LESS, exact["benefit"] - vague, full_run=full_run),
    judge_seeds(TRAINING_MATTERS, vague - averaged, full_run=full_run),
]
report_claims(findings, tolerance=0.1)

# %% [markdown]
# The trained vague cue has {glue:text}`uncertain_vague_share`% of the exact cue's benefit, with
# {glue:text}`uncertain_group_count` sets of templates in place of one for each category. The averaged one has
# a benefit of {glue:text}`uncertain_averaged` ({numref}`uncertain-vague`). Templates that each suit one
# category do not add up to one that suits them all.
#
# ## The answer
#
# A network can use a cue that is often wrong, or that names only a group, if it was trained with such a cue.
# Its exact cues do not adapt by themselves. This holds for one size of one stream, and for one grouping, and
# a cue that is right half of the time still says much when there are ten categories.
#
# ## Things to try
#
# - `cuebook run uncertain_cues -p validities 0.9 -p seeds 3` adds a cue that is wrong one time in ten, in
#   about three minutes. How much of the cost does that remove?
# - `cuebook train --hidden 32 --capacity high --validity 0.5 --out half.safetensors`, then
#   `cuebook evaluate half.safetensors`, tries a stream that hardly needs the cue. Is an invalid one harmless
#   there?
