"""Which n-grams of a text column are kept, and how far each is scaled."""

import numpy as np

from linclf.arrays import Texts, seeded_rows
from linclf.terms.ngrams import LEAST_ROWS, NGrams, in_batches, inverse_frequency
from linclf.terms.tokens import Hashes, HashIndex, Stretches, cut
from linclf.threads import each

_LONGEST = 40
_SAMPLE_CHARACTERS = 8_000_000
# Bounds on the n-grams, and on their weights over all classes.
_MOST, _MOST_WEIGHTS, _LEAST = 200_000, 6_000_000, 1_000


def learn_ngrams(texts: Texts, neurons: int) -> NGrams | None:
    """Scaled by inverse document frequency. None if no n-gram is common enough."""
    characters = sum(map(len, texts))
    texts = texts[seeded_rows(len(texts), len(texts) * _SAMPLE_CHARACTERS // max(characters, 1))]
    batches = each(
        lambda rows: _once_a_row(cut(texts[rows])), list(in_batches(texts)), 10 * characters
    )
    hashes, rows = np.unique(np.concatenate([seen for _, seen in batches]), return_counts=True)
    kept = np.flatnonzero(rows >= LEAST_ROWS)
    kept = kept[np.argsort(-rows[kept], kind="stable")]
    if not len(kept):
        return None
    most = int(np.clip(_MOST_WEIGHTS // neurons, _LEAST, _MOST))
    if len(kept) > most:
        # Among many classes the telling words are rare ones, so single words go last.
        tokens = np.concatenate([x.hashes[: x.tokens] for x, _ in batches])
        is_token = np.zeros(len(kept), bool)
        is_token[HashIndex(hashes[kept]).find(tokens)[1]] = True
        kept = kept[np.sort(np.argsort(~is_token, kind="stable")[:most])]
    index, spellings = HashIndex(hashes[kept]), np.full(len(kept), "", object)
    is_spelled, is_word = np.zeros(len(kept), bool), np.zeros(len(kept), bool)
    for stretches, _ in batches:
        known, positions = index.find(stretches.hashes)
        where = np.full(len(kept), -1)
        where[positions] = known
        new = np.flatnonzero((where >= 0) & ~is_spelled)
        spellings[new], is_word[new] = stretches.spell(where[new]), where[new] < stretches.words
        is_spelled[new] = True
    scales = inverse_frequency(len(texts), rows[kept])
    return NGrams(
        variable=0,
        words=spellings[is_word].tolist(),
        characters=spellings[~is_word].tolist(),
        scales=np.concatenate([scales[is_word], scales[~is_word]]).round(4).tolist(),
    )


def _once_a_row(stretches: Stretches) -> tuple[Stretches, Hashes]:
    """Also the hash of each n-gram, as often as it has rows."""
    is_short = stretches.ends - stretches.starts <= _LONGEST
    hashes, rows = stretches.hashes[is_short], stretches.rows[is_short].astype(np.uint64)
    # With the row mixed in, only repeats within a row are equal.
    order = np.argsort(mixed := hashes + rows)
    return stretches, hashes[order[np.append(True, np.diff(mixed[order]) != 0)[: len(order)]]]
