"""`cuebook experiment` and `score` as whole processes, beside the scripts that a user would write."""

import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.commands import CUEBOOK, NETWORK, process
from tests.benchmarks.harness import Case

TRIALS = 200
# It gives Δ and a figure, but no intervals, times or agreement, and checks nothing.
PLAIN_SCORE = f"""
import sys, numpy as np, pandas as pd, torch, matplotlib.pyplot as plt
from PIL import Image
from safetensors.torch import load_file
from lib.stimuli.fashion import CATEGORIES
from tests.reference.feedback import answer_logits, layer
folder, weights, rows = sys.argv[1], load_file("{NETWORK}"), []
for file in sys.argv[2:]:
    table = pd.read_csv(file)
    images = torch.tensor(np.array([Image.open(f"{{folder}}/{{each}}") for each in table.image_file]) / 255)
    probes, cues = (table[name].map([*CATEGORIES, "Ready?"].index).tolist() for name in ("probe", "cue"))
    drive = layer(weights, "stream.hidden", images.float().flatten(1))
    logits = answer_logits(weights, drive, probes, cues)
    said = {{"person": table.response == "y", "network": logits.argmax(1) == 0}}
    rates = 100 * table.assign(**said).groupby(["condition", "present"])[list(said)].mean()
    rows.append(np.array([-1, 1, 1, -1]) @ rates)
pd.DataFrame(rows).plot.box()
plt.savefig(f"{{folder}}/plain.png")
"""


def scoring(plain, count):
    kept = tempfile.TemporaryDirectory()
    folder = f"{kept.name}/study"
    making = f"experiment --count {TRIALS} --participants {count} --out {folder}"
    subprocess.run([CUEBOOK, *making.split()], check=True, stdout=subprocess.DEVNULL)
    trials, rng = pd.read_csv(f"{folder}/trials.csv"), np.random.default_rng(0)
    trials = trials.assign(response=rng.choice(["y", "n"], len(trials)), rt=rng.random(len(trials)))
    files = [f"{kept.name}/{number}.csv" for number in range(count)]
    for file, (_, own) in zip(files, trials.groupby("participant"), strict=True):
        own.to_csv(file, index=False)
    words = [sys.executable, "-c", PLAIN_SCORE] if plain else [CUEBOOK, "score", "--figure", f"{folder}.png"]
    return lambda kept=kept: subprocess.run([*words, folder, *files], check=True, stdout=subprocess.DEVNULL)


def cases():
    writing = [
        CUEBOOK,
        "experiment",
        "--count",
        TRIALS,
        "--participants",
        "{count}",
        "--out",
        "{folder}/study",
    ]
    size = f"whole process, {TRIALS} trials each"
    return [
        Case("`cuebook experiment`", size, 20, "participants", partial(process, writing), None, 0),
        Case(
            "`cuebook score`", size, 20, "participants", partial(scoring, False), partial(scoring, True), 20
        ),
    ]
