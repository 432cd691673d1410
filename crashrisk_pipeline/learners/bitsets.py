"""Sets of small whole numbers, such as rows, as one bit each in an array of 64-bit words."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .jit import helper


def pack(is_member: np.ndarray) -> np.ndarray:
    words = np.zeros(len(is_member) // 64 + 1, np.uint64)
    words.view(np.uint8)[: -(-len(is_member) // 8)] = np.packbits(is_member, bitorder="little")
    return words


def unpack(words: np.ndarray, size: int) -> np.ndarray:
    return np.unpackbits(words.view(np.uint8), count=size, bitorder="little").view(bool)


@helper
def add_if(words: np.ndarray, member: int, condition: bool) -> None:
    words[np.uint64(member) >> np.uint64(6)] |= np.uint64(condition) << np.uint64(member & 63)


@helper
def pop(word: int, bits: np.uint64) -> tuple[np.uint32, np.uint64]:
    """The smallest member among `bits`, which are those of word number `word`, and the bits without it."""
    place = np.int64(trailing_zeros(bits))  # type: ignore[call-arg]  # Numba supplies the first argument
    return np.uint32(64 * word + place), bits & (bits - np.uint64(1))


@helper
def list_members(words: np.ndarray, n_words: int, members: np.ndarray) -> int:
    """Write the members in order, and return how many there are."""
    size = 0
    for word in range(n_words):
        bits = words[word]
        while bits:
            members[np.uint64(size)], bits = pop(word, bits)
            size += 1
    return size
