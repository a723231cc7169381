"""Finding each image's partner, such as its second stain or its mask, by name."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeAlias

from graphvision.batches.sources import absolute, folded

Files: TypeAlias = Mapping[Path, int]  # as `Found.files`
_Tokens: TypeAlias = tuple[str, ...]

# A wavelength's number may run on into its name ("w1DAPI") or into a random identifier.
_WAVE = r"(?<![a-z0-9])w\d(?:[0-9a-f]{8}-[-0-9a-f]{27}|[a-z]{2}[^_]*)"
_TOKEN = re.compile(rf"{_WAVE}|channel\d+|[^\W\d_]{{3,}}|[^\W\d_]+\d*|\d+")
_CHANNEL = re.compile(
    r"w\d.*|ch\d+|channel\d*|cy\d|dapi|hoechst|e?[gycrb]fp|fitc|tritc|mcherry|tdtomato|txred"
    r"|texas|alexa|af\d{3}|red|green|blue|bf|brightfield|phase|dic|nuclei|masks?|labels?"
)
# These name a channel too, but "c1" may be a well and "488" the number of a picture.
_CHANNEL_IF_USUAL = re.compile(
    r"[cd]\d{1,2}|350|405|445|488|514|532|546|555|56[18]|594|63[38]|64[07]"
)
_PLACE = re.compile(r"[a-s]\d+")  # a well, a field or a site


def pair(images: Files, candidates: Files) -> dict[Path, list[Path]]:
    """Return the best candidates for each image. An image has a partner if there is exactly one.

    Equal names are preferred, whatever their suffixes. Next come names that differ only in a
    channel token. Images are paired with themselves only if no other file fits any of them.
    """
    own = set(map(absolute, images))
    others = {file: depth for file, depth in candidates.items() if absolute(file) not in own}
    equal = _matches(images, others, (), ())
    alike = {}
    if not all(equal.values()):
        alike = _matches(images, others, *_channel_tokens(images, others))
    fitting = {image: equal[image] or alike[image] for image in images}
    if any(fitting.values()):
        return fitting
    itself = {absolute(file): [file] for file in candidates}
    return {image: itself.get(absolute(image), []) for image in images}


def _matches(
    images: Files, candidates: Files, ours: Collection[str], theirs: Collection[str]
) -> dict[Path, list[Path]]:
    """Match the names that are equal once the tokens `ours` and `theirs` are removed.

    The names of subfolders must match too, for as many levels as the deeper of the two files lies
    below the folder that was searched.
    """
    depths = set(images.values())
    index = defaultdict(list)
    for file, depth in candidates.items():
        for level in {max(depth, other) for other in depths}:
            index[depth, _key(file, level, theirs)].append(file)
    depths = set(candidates.values())
    return {
        image: [
            file
            for other in depths
            if any(key := _key(image, max(depth, other), ours))
            for file in index.get((other, key), [])
        ]
        for image, depth in images.items()
    }


def _key(file: Path, depth: int, ignored: Collection[str]) -> tuple[_Tokens, ...]:
    """The tokens of the file's stem, and of the `depth` folders above it."""
    *folders, _ = absolute(file).parts[-1 - depth :]
    names = [*folders, folded(absolute(file).stem).removesuffix(".ome")]
    return tuple(_tokens(folded(name), ignored) for name in names)


def _tokens(name: str, ignored: Collection[str]) -> _Tokens:
    """Split a name into tokens, and remove one occurrence of each ignored token.

    Only one is removed, because in "C1_c1" and Fiji's "C1-plate_C1" the other names a well.
    """
    tokens = _TOKEN.findall(name) or [name]
    for token in {*tokens}.intersection(ignored):
        is_prefix = name.startswith(f"{token}-")
        del tokens[0 if is_prefix else -1 - tokens[::-1].index(token)]
    return tuple(tokens)


def _channel_tokens(images: Files, candidates: Files) -> tuple[set[str], set[str]]:
    """The tokens that name the channel of the images, and those that name the candidates'."""
    ours, theirs = _token_frequencies(images), _token_frequencies(candidates)
    return _tokens_of_channel(ours, theirs, len(images)), _tokens_of_channel(
        theirs, ours, len(candidates)
    )


def _token_frequencies(files: Files) -> dict[str, float]:
    """The share of the files that have each token."""
    keys = (_key(file, depth, ()) for file, depth in files.items())
    counts = Counter(token for key in keys for token in set().union(*key))
    return {token: count / len(files) for token, count in counts.items()}


def _tokens_of_channel(
    shares: dict[str, float], other_side: dict[str, float], files: int
) -> set[str]:
    """The tokens that name the channel of this set of files, and tell it from the other set.

    Known channel names are preferred. Otherwise it is a word that most of the files have, or a
    token that all have, provided that there is only one such.
    """
    own = shares.keys() - other_side.keys()
    usual = {token for token, share in shares.items() if share > 0.5 >= other_side.get(token, 0)}
    known = {*filter(_CHANNEL.fullmatch, own), *filter(_CHANNEL_IF_USUAL.fullmatch, usual)}
    unknown = {token for token in own & usual if token.isalpha() and len(token) > 1}
    unknown |= {t for t in own if shares[t] == 1 and files > 1 and not _PLACE.fullmatch(t)}
    return known or (unknown if len(unknown) == 1 else set())
