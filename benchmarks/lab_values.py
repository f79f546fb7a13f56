"""How many lab values `automl select` saves against a random choice, and against Kennard and Stone's.

python benchmarks/lab_values.py FOLDER... [--within-training]

Each choice is calibrated by ridge, on whichever of three preprocessings has the least leave-one-out error.
"""

import numpy as np
from _splits import splits
from scipy.signal import savgol_filter
from scipy.spatial.distance import cdist

import automl
from automl.api.reading import load_table

SIZES, JUDGED, OLD_SAMPLES, DRAWS = np.array([10, 15, 20, 30, 45, 70, 100, 150]), (15, 20, 30), 25, 30
PENALTIES = np.logspace(-8, 0, 17)


def views(x):
    snv = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    return [x, snv, savgol_filter(snv, max(5, x.shape[1] // 40) | 1, 2, deriv=1)]


def ridge_error(grams, rows, y, truth):
    """`grams` has the inner products of all rows, the test rows last, with the rows that can be chosen."""
    best, level = (np.inf, None), y[rows].mean()
    for gram in grams:
        cross = gram[:, rows] - gram[np.ix_(rows, rows)].mean(axis=0)
        cross -= cross.mean(axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(cross[rows])
        for penalty in PENALTIES * values.sum():
            inverse = (vectors / (values + penalty)) @ vectors.T - 1 / (len(rows) * penalty)
            dual = inverse @ (y[rows] - level)
            if (error := ((dual / inverse.diagonal()) ** 2).mean()) < best[0]:
                best = error, cross[-len(truth) :] @ dual + level
    return np.sqrt(np.nanmean((best[1] - truth) ** 2))


def kennard_stone(x, old, count):
    distances, chosen = cdist(x, x), list(old)
    if not chosen:
        chosen = list(np.unravel_index(distances.argmax(), distances.shape))
    while len(chosen) < len(old) + count:
        chosen.append(distances[chosen].min(axis=0).argmax())
    return chosen[len(old) :]


def needed_at_random(split, with_model):
    """Return, for both ways, how many random samples match their error, for each sample that they chose."""
    targets, group = split.meta["targets"][:4], split.meta["group"]
    pool = split.train.dropna(subset=targets)
    pool = (pool.drop_duplicates(group) if group else pool)[:600].reset_index(drop=True)
    x, x_test, axis = load_table(pool).spectra, load_table(split.test).spectra, load_table(pool).axis
    grams = [(own - own.mean(axis=0)) @ (own - own.mean(axis=0))[: len(x)].T for own in views(np.vstack([x, x_test]))]
    rng = np.random.default_rng(0)
    old = rng.permutation(len(x))[: OLD_SAMPLES * with_model]
    free = np.setdiff1d(np.arange(len(x)), old)
    if len(free) < 2 * max(JUDGED):
        return None

    def error(rows):
        rows = np.concatenate([old, rows]).astype(int)
        return np.mean(
            [np.log(ridge_error(grams, rows, pool[n].to_numpy(), split.test[n].to_numpy())) for n in targets]
        )

    sizes = SIZES[len(free) >= SIZES]
    curve = [np.mean([error(rng.permutation(free)[:size]) for _ in range(DRAWS)]) for size in sizes]
    curve, model = np.minimum.accumulate(curve), None
    if with_model:
        model = automl.search(x[old], pool[targets[0]][old], axis=axis, trials=1, executor="inline", zeros="real")
    ours = automl.select(x, max(JUDGED), model).row.to_numpy() - 1
    return [
        np.mean([np.interp(-error(order[:size]), -curve, np.log(sizes)) - np.log(size) for size in JUDGED])
        for order in (ours, kennard_stone(x, old, max(JUDGED)))
    ]


def main():
    found = {False: {}, True: {}}
    for split in splits(__doc__):
        for with_model, own in found.items():
            if logarithms := needed_at_random(split, with_model):
                own.setdefault(split.name, []).append(logarithms)
    for with_model, own in found.items():
        print(f"Random samples needed for each chosen one, {'added to a model' if with_model else 'from none'}:")
        means = {name: np.mean(values, axis=0) for name, values in own.items()}
        for name, pair in (means | {"geometric mean": np.mean(list(means.values()), axis=0)}).items():
            print("  {:20} select {:.2f}, Kennard-Stone {:.2f}".format(name, *np.exp(pair)))


if __name__ == "__main__":
    main()
