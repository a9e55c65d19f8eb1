# %% [markdown]
# # Scenes that are hard to see
#
# {cite:t}`thorat2018` propose that feedback from a cue helps only when a pathway cannot, by itself, represent
# what the task needs. To test that, one needs images that strain a pathway in known ways. They use two.
# *Blur* removes the features that tell objects apart. *Clutter* leaves the features intact but makes several
# objects compete for the same units. This chapter builds those images, and the question that is asked about
# each.

# %% tags=["parameters"]
seed = 0
count = 10_000  # scenes from which the statistics are taken
objects: int | None = None  # objects in every scene; None draws from 1 to 4
blur: float | None = None  # blur SD in pixels; None draws from 0 to 4
data: str | None = None  # your own images (see the manual); None is Fashion-MNIST
invert = False  # for dark objects on a light ground

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter, zoom

from lib.feedback.questions import probed_scenes
from lib.plots import figure_text, gallery
from lib.results import report, report_table, show_figure
from lib.stimuli.datasets import category_sizes, load_images
from lib.stimuli.export import QUADRANTS
from lib.stimuli.noise import draw_layout, render_noise
from lib.stimuli.scenes import SceneRange, make_scenes
from lib.style import PAGE_WIDTH, use_style
from lib.tables import tidy

use_style()
rng = np.random.default_rng(seed)
scene_range = SceneRange.fixed(objects, blur)

# %% [markdown]
# ## The objects
#
# The objects come from Fashion-MNIST {cite:p}`xiao2017`: grey pictures of clothing, 28 pixels square, in ten
# categories. As in the authors' code, the first 5,000 training pictures are held out for validation. Networks
# learn from the rest, and their performance is measured on the test pictures.

# %% tags=["hide-input"]
images = load_images(data, invert)
splits = {"training": images.train, "validation": images.validation, "test": images.test}
per_category = pd.DataFrame({name: np.bincount(split.labels) for name, split in splits.items()})
sizes = per_category.agg(["sum", "min", "max"]).T
report_table("splits", sizes.set_axis(["pictures", "smallest category", "largest category"], axis=1))

# %% tags=["hide-input"]
names = [figure_text(name, 10) for name in images.categories]
firsts = [images.test.images[images.test.labels == label][0] / 255 for label in range(len(names))]
columns = min(10, len(names))
show_figure(
    "stimuli-categories",
    gallery(firsts, columns, titles=names, width=PAGE_WIDTH * max(columns, 4) / 10),
    caption="The first test picture of each category. Pullovers, coats and shirts differ only in detail.",
    alt="Ten small grey pictures of clothes, shoes and a bag on black.",
    table=per_category.add_suffix("_pictures").set_axis(images.categories).reset_index(names="category"),
)

# %% [markdown]
# ## How a scene is made
#
# A scene is a 40 × 40 image with four quadrants. Each object is shrunk to 24 pixels, shifted by 0 to 3 pixels
# down and across within its old frame, and then resized to fill a quadrant. The shift keeps a network from
# relying on exact pixel positions. Finally the whole scene is blurred with a Gaussian. Here is the recipe in
# SciPy, for a scene with one object.

# %%
example = make_scenes(images.test, 1, rng, SceneRange.fixed(objects=1, blur=1.0))
quadrant = example.objects[0].argmax()
down, across = example.offsets[0, quadrant]

picture = images.test.images[example.objects[0, quadrant]] / 255
frame = np.zeros((28, 28))
frame[down : down + 24, across : across + 24] = zoom(picture, 24 / 28, mode="mirror")

top, left = 20 * (quadrant // 2), 20 * (quadrant % 2)
sharp = np.zeros((40, 40))
sharp[top : top + 20, left : left + 20] = zoom(frame, 20 / 28, mode="mirror")
blurred = gaussian_filter(sharp, 1.0)

report("largest_difference", abs(blurred - example.images[0]).max(), tolerance=2e-6, digits=7)

# %% tags=["hide-input"]
steps = ["picture, 28 × 28", "shrunk and shifted", "in a quadrant, 40 × 40", "blurred, SD 1"]
show_figure(
    "stimuli-recipe",
    gallery([picture, frame, sharp, blurred], columns=4, titles=steps, width=6.5),
    caption="From a picture to a scene. An object ends up about 17 pixels across.",
    alt="One item of clothing, then smaller, then in a corner of a black square, then blurred.",
    table=pd.DataFrame(
        {"step": steps, "side_pixels": [28, 28, 40, 40], "blur_sd_pixels": [0, 0, 0, 1]}
        | {"shift_down_pixels": [0, down, down, down], "shift_across_pixels": [0, across, across, across]}
    ),
)

# %% [markdown]
# Training needs millions of scenes, so the book does not call SciPy for each. Resizing and shifting are
# linear, and they treat rows and columns separately. The whole chain is therefore $A\,P\,B^\top$, where $P$
# is the picture and $A$ and $B$ are small matrices that depend only on the shift. `make_scenes` works that
# way. Its version of the scene above differs from SciPy's by at most {glue:text}`largest_difference` in any
# pixel, which is rounding error.
#
# ## Clutter and blur
#
# A scene holds one to four objects, each number being equally likely, in different quadrants. Its blur has a
# standard deviation (SD) drawn uniformly between 0 and 4 pixels. {numref}`stimuli-examples` is our version of
# the paper's Figure 1.

# %%
scenes = make_scenes(images.test, 12, rng, scene_range)

# %% tags=["hide-input"]
labels = [f"N = {n}, SD = {sd:.1f}" for n, sd in zip(scenes.object_counts, scenes.blur, strict=True)]
contents = np.where(scenes.objects >= 0, np.take(images.categories, images.test.labels[scenes.objects]), "")
facts = {"scene": range(1, 13), "objects": scenes.object_counts, "blur_sd_pixels": scenes.blur}
show_figure(
    "stimuli-examples",
    gallery(scenes.images, columns=6, titles=labels),
    caption="Twelve scenes as they were drawn, each with its number of objects N and its blur SD in pixels. "
    "Some are easy, and in some no object can be named.",
    alt="Twelve black squares, each with one to four items of clothing, from sharp to very blurred.",
    table=pd.DataFrame(facts | dict(zip(QUADRANTS, contents.T, strict=True))),
)

# %% [markdown]
# To see the two difficulties apart, we draw the same objects under every combination. Reusing one seed keeps
# the objects and their places fixed while the range changes.

# %%
counts, sds = (1, 2, 3, 4), (0, 1, 2, 3, 4)
grid = [
    make_scenes(images.test, 1, np.random.default_rng(seed), SceneRange.fixed(n, sd)).images[0]
    for n in counts
    for sd in sds
]

# %% tags=["hide-input"]
show_figure(
    "stimuli-grid",
    gallery(grid, len(sds), [f"SD = {sd}" for sd in sds], [f"N = {n}" for n in counts], width=6),
    caption="Blur (across) by clutter (down). By SD 2 the detail within an object is gone. "
    "At SD 4 only a rough outline and the brightness remain, and neighbours begin to merge.",
    alt="A grid of four rows and five columns of one scene, with more objects downwards and more blur "
    "rightwards.",
    table=tidy(
        {"peak_brightness": np.max(grid, axis=(1, 2)).reshape(len(counts), -1)},
        objects=counts,
        blur_sd_pixels=sds,
    ),
)

# %% [markdown]
# ## The question put to a scene
#
# Each scene comes with a *probe*, which names a category: "was there a sandal?" Half the probes name a
# category that is present and half one that is absent, so guessing earns nothing. Categories may repeat
# within a scene, which makes crowded scenes a little less varied than their number of objects suggests.

# %% tags=["hide-input"]
drawn = pd.concat(
    pd.DataFrame({"objects": chunk.object_counts, "categories": chunk.present.sum(axis=1)})
    for chunk, _ in probed_scenes(images.test, count, seed, scene_range)
)
variety = drawn.groupby("objects")["categories"].agg(["size", "mean"])
shares = category_sizes(images.test) / len(images.test)
variety["expected"] = [(1 - (1 - shares) ** n).sum() for n in variety.index]
variety.columns = ["scenes", "categories present", "expected"]
report_table("variety", variety, tolerance=1e-9, digits=2)

# %% [markdown]
# The last column is what $n$ independent draws from ten equal categories should give, $10\,(1 - 0.9^n)$.
#
# ## Noise images
#
# A classifier that has only ever seen clothes will call anything clothes, often with confidence. The authors
# give their network an extra output for "none of these", and teach it with noise images. A field of uniform
# noise is shrunk by a random factor and placed at random on black, almost never on the last row or column.
# Then it is either blurred, with an SD of up to 9 pixels, or loses a randomly placed square.

# %%
layout = draw_layout(18, rng)
noise = render_noise(rng.random((18, 40, 40), np.float32), layout)

# %% tags=["hide-input"]
kinds = [f"SD = {sd:.1f}" if sd else f"cut {side}" for sd, side in zip(layout.blur, layout.hole, strict=True)]
show_figure(
    "stimuli-noise",
    gallery(noise, columns=9, titles=kinds),
    caption="Noise images, each with its blur SD or the side of the square cut from it, in pixels. "
    "A small blurred patch of noise looks much like a heavily blurred object.",
    alt="Eighteen black squares with patches of noise of different sizes, some blurred and some partly cut "
    "away.",
    table=pd.DataFrame(
        {
            "image": range(1, 19),
            "side_pixels": layout.size,
            "blur_sd_pixels": layout.blur,
            "cut_pixels": layout.hole,
        }
    ),
)

# %% [markdown]
# That resemblance is worth remembering. A network that has met sharp objects and blurred noise, but never a
# blurred object, has good reason to take a blurred object for noise.
#
# The paper outlines these recipes and the authors' public code gives the details. Where the two disagree we
# follow the code, here and in the next chapters; the [table of deviations](../book/deviations.md) lists every
# case. We now have a task whose difficulty we control. The [next chapter](capacity_limits.ipynb) gives it to
# a network, with and without a cue.
#
# ## Things to try
#
# - `cuebook run stimuli -p blur 6` shows scenes beyond the paper's range. At what blur can you no longer tell
#   a trouser from a sneaker?
# - `cuebook experiment --count 40 --participants 4 --objects 4 --out four-objects` writes
#   [an experiment](../book/manual/people.md) on the most cluttered scenes. Do it yourself, and compare your
#   score with the networks' in the next chapter.
# - `cuebook run stimuli -p data FOLDER` makes the scenes from
#   [your own pictures](../book/manual/own-images.md). Do they stand blur better than clothes do?
