"""An object seen as an array of words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ascendir.frontend.irgen.values import Array, Place, Record
from ascendir.frontend.parse.ctypes import ArrayType, CType

if TYPE_CHECKING:
    from ascendir.frontend.translator import Translator


def as_words(t: Translator, record: Record, word: CType) -> Array:
    """Kernels copy their tiling through a pointer to its words."""
    words, size = _padded(t, record, word), t.places.size
    if any(size(each.type) != size(word) for each in words):
        raise t.emitter.unsupported(
            f"a {record.type} is read as words of {word}, which not all its fields are",
            "copy it field by field, or use GET_TILING_DATA",
        )
    return Array(ArrayType(word, len(words)), words)


def _padded(t: Translator, place: Place, word: CType) -> list[Place]:
    """Its scalars, with spare words for the padding."""
    if isinstance(place, Array):
        return [each for part in place.elements for each in _padded(t, part, word)]
    if not isinstance(place, Record):
        return [place]
    size, words = t.places.size, list[Place]()

    def fill(end: int) -> None:
        spare = range(len(words), end // size(word))
        words.extend(t.emitter.slot(word, ("padding", each)) for each in spare)

    for member, offset in place.type.all_fields[: 1 if place.type.is_union else None]:
        fill(offset)
        words += _padded(t, place.members[member], word)
    fill(size(place.type))
    return words
