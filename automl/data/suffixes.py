"""Find replicates that are named by a suffix, as in S01_1 and S01_2, but not serial ids, as in S_1 and S_2."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from automl.data.replicates import MIN_SAMPLES, MOST_SCANS, Likeness, Links, connect, joining, same_value

_SEPARATORS = r"\s_.:,;/\\#~+–\-"
_FILE_ENDING = re.compile(r"(?<=.)\.[a-z][a-z0-9]{1,4}$")
_COUNTED_SCAN = re.compile(
    rf"[{_SEPARATORS}]*(?<![a-z])(rep(l|licate|eat|etition)?|scan|meas(urement)?|dup(licate)?)[{_SEPARATORS}]*\d+"
)
_SUFFIX = re.compile(
    rf"""(?P<stem>.*[^{_SEPARATORS}])
    (   [{_SEPARATORS}]* [(\[] \w+ [)\]]            # S01 (2)
      | [{_SEPARATORS}]+ [^{_SEPARATORS}()\[\]]+    # S01_2, S01-b, S01 top
      | (?<=\d) [a-z]+ \d*                          # S01b, S01r2
    )""",
    re.VERBOSE,
)
# S01_2_abs has two suffixes, and a time stamp up to six.
_MOST_SUFFIXES = 7
# Where classes are the only evidence, few large sets are more likely kinds with serial numbers than samples.
_MANY_SETS, _SMALL_SET = 10, 12
# With more samples than this per row, the few links so far are twins, not a scheme of replicates.
_MOSTLY_SINGLE = 0.75


def suffix_links(names: Sequence[str], likeness: Likeness) -> Links:
    """Link the rows whose names differ only in a suffix, where their targets or spectra bear that out."""
    repeats, accepted = same_value(names), same_value([])
    for stems, says_replicate in _shortened(names):
        links = _links_of_possible_samples(stems, likeness)
        known = connect(len(names), repeats, accepted)
        new = joining(links, known)
        if not len(new):
            continue
        sizes = np.unique(links[:, 0], return_counts=True)[1] + 1
        have_replicates = known.max() + 1 < _MOSTLY_SINGLE * len(names)
        counted = says_replicate and np.median(sizes) <= _SMALL_SET
        if not (counted or _are_replicates(new, sizes, likeness, have_replicates)):
            break
        accepted = np.vstack([accepted, new])
    return accepted


def _shortened(names: Sequence[str]) -> Iterator[tuple[list[str], bool]]:
    """Yield ever shorter stems, each time with whether what was cut off is a word like rep2."""
    plain = [_FILE_ENDING.sub("", name.casefold()) for name in names]
    yield plain, False
    stems = [_COUNTED_SCAN.sub("", name) for name in plain]
    yield stems, True
    for _ in range(_MOST_SUFFIXES):
        stems, longer = _without_suffix(stems), stems
        if stems == longer:
            return
        yield stems, False


def _without_suffix(names: list[str]) -> list[str]:
    """Return each name less its last suffix. A name that is another's stem, as S_1 is of S_1 (2), stays whole."""
    stems = {name: found["stem"] for name in set(names) if (found := _SUFFIX.fullmatch(name))}
    whole = set(stems.values())
    return [name if name in whole else stems.get(name, name) for name in names]


def _links_of_possible_samples(stems: list[str], likeness: Likeness) -> Links:
    """Link equal stems, except those of a series that is too long for one sample or that fills a class."""
    sizes = Counter(stems)
    longest = np.full(len(stems), len(stems) / (MIN_SAMPLES - 1))
    if likeness.classes:
        longest = np.minimum(longest, likeness.y @ likeness.y.sum(axis=0))
    return same_value([stem if sizes[stem] < most else "" for stem, most in zip(stems, longest, strict=True)])


def _are_replicates(links: Links, sizes: np.ndarray, likeness: Likeness, have_replicates: bool) -> bool:
    """`sizes` has the number of rows in each set that the links would make."""
    usual_size = np.median(sizes)
    if not likeness.classes:
        if likeness.same_targets(links):
            return True
        return usual_size <= MOST_SCANS and (likeness.alike_targets(links) or likeness.alike_spectra(links))
    if not likeness.same_targets(links):
        return False
    if have_replicates:
        # In farm3_07_1, a second step would join a farm's samples.
        return usual_size <= MOST_SCANS and likeness.alike_spectra(links)
    return len(sizes) >= _MANY_SETS or usual_size <= _SMALL_SET or likeness.alike_spectra(links)
