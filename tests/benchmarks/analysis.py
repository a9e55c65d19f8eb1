from functools import partial

import numpy as np
import torch

from lib.feedback.asking import Presentation
from lib.feedback.network_files import load_network
from lib.feedback.questions import draw_trials
from lib.feedback.search import search
from lib.feedback.settings import Settings
from lib.feedback.similarity import category_means, draw_objects, similarity_matrix
from lib.feedback.training import record_file
from lib.feedback.tuning import Scheme, z_scores
from lib.stimuli.fashion import load_fashion_mnist
from lib.store import RECORD
from tests.benchmarks.harness import Case
from tests.reference import analysis as reference


@torch.no_grad()
def intact_objects(hidden):
    network = load_network(RECORD / record_file(Settings(hidden=hidden, capacity="low"))).network
    objects = draw_objects(load_fashion_mnist().validation, 1000)
    return network, network.drive(objects.images), objects


def matrices(compare, count):
    means = category_means(*intact_objects(3072))
    return lambda: [compare(means, means) for _ in range(count)]


def searches(hidden, run, count):
    """Both versions start from the scenes' drive, which is computed once and not timed."""
    network, drive, objects = intact_objects(hidden)
    table = reference.tuning_table(network, drive, objects.labels)
    shown = Presentation(network, draw_trials(load_fashion_mnist().validation, count))
    _ = shown.drive
    return partial(run, shown, Scheme(z_scores(table), float(table.nanmean())))


def cases():
    loop = partial(reference.search, scales=np.linspace(0, 7, 40))
    similarity = partial(matrices, similarity_matrix), partial(matrices, reference.similarity_matrix)
    return [
        Case("similarity (Kendall's τ)", "H = 3072", 10, "matrices", *similarity, 3),
        *(
            Case(
                "40 × 40 search",
                f"H = {hidden}",
                1000,
                "scenes",
                partial(searches, hidden, search),
                partial(searches, hidden, loop),
                reference_count,
            )
            for hidden, reference_count in ((32, 1000), (3072, 100))
        ),
    ]
