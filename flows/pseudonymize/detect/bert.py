"""Runs dslim/distilbert-NER with NumPy alone, which spares the `names` extra gigabytes of PyTorch."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file

_LAYERS, _HEADS, _MOST_PIECES = 6, 12, 511
_BATCH = 32
_LONGEST_WORD_CHARS = 40
_PERSON_LABELS = slice(1, 3)  # B-PER and I-PER


class Chance(NamedTuple):
    start: int
    end: int
    person: float


class Bert:
    def __init__(self, weights: Path, vocabulary: Path) -> None:
        self._weights = {
            name.removeprefix("distilbert."): value for name, value in load_file(weights).items()
        }
        self._ids = {piece: id_ for id_, piece in enumerate(vocabulary.read_text("utf-8").split("\n"))}

    def chances(self, texts: list[str]) -> Iterator[list[Chance]]:
        """For each text, how likely each of its words is to be part of a person's name."""
        for first in range(0, len(texts), _BATCH):
            batch = [self._encode(text) for text in texts[first : first + _BATCH]]
            for (_, words), scores in zip(batch, self._scores([ids for ids, _ in batch]), strict=True):
                yield [
                    Chance(start, end, float(scores[at, _PERSON_LABELS].sum())) for start, end, at in words
                ]

    def _encode(self, text: str) -> tuple[list[int], list[tuple[int, int, int]]]:
        """The ids of the text's pieces, and each word's start, end and first piece."""
        ids, words = [self._ids["[CLS]"]], []
        for word in re.finditer(r"[^\W_]+|[^\s\0]", text):
            if len(ids) < _MOST_PIECES:
                words.append((*word.span(), len(ids)))
                ids += self._pieces(word[0])
        return [*ids[:_MOST_PIECES], self._ids["[SEP]"]], words

    def _pieces(self, word: str) -> list[int]:
        """WordPiece: the longest known beginning, again and again."""
        pieces, start = [], 0
        while start < len(word) <= _LONGEST_WORD_CHARS:
            prefix = "##" if start else ""
            end = next(
                (end for end in range(len(word), start, -1) if prefix + word[start:end] in self._ids), 0
            )
            if not end:
                break
            pieces.append(self._ids[prefix + word[start:end]])
            start = end
        return pieces if start == len(word) else [self._ids["[UNK]"]]

    def _scores(self, batch: list[list[int]]) -> list[Any]:
        # The texts are stacked end to end: large matrices multiply faster. Only attention parts them.
        bounds = np.cumsum([len(ids) for ids in batch])[:-1]
        words = self._weights["embeddings.word_embeddings.weight"]
        positions = self._weights["embeddings.position_embeddings.weight"]
        state = np.concatenate([words[ids] + positions[: len(ids)] for ids in batch])
        state = self._norm("embeddings.LayerNorm", state)
        for number in range(_LAYERS):
            layer = f"transformer.layer.{number}"
            projections = (
                np.split(self._linear(f"{layer}.attention.{part}_lin", state), bounds) for part in "qkv"
            )
            attended = np.concatenate(list(map(_attention, *projections, strict=True)))
            state = self._norm(
                f"{layer}.sa_layer_norm", state + self._linear(f"{layer}.attention.out_lin", attended)
            )
            inner = _gelu(self._linear(f"{layer}.ffn.lin1", state))
            state = self._norm(f"{layer}.output_layer_norm", state + self._linear(f"{layer}.ffn.lin2", inner))
        return list(np.split(_softmax(self._linear("classifier", state)), bounds))

    def _linear(self, name: str, state: Any) -> Any:
        return state @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, state: Any) -> Any:
        scaled = (state - state.mean(-1, keepdims=True)) / np.sqrt(state.var(-1, keepdims=True) + 1e-12)
        return scaled * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _attention(*projections: Any) -> Any:
    query, key, value = (part.reshape(len(part), _HEADS, -1).swapaxes(0, 1) for part in projections)
    weights = _softmax(query @ key.swapaxes(1, 2) / query.shape[-1] ** 0.5)
    return (weights @ value).swapaxes(0, 1).reshape(projections[0].shape)


def _gelu(x: Any) -> Any:
    """The usual approximation by tanh, in which 0.7978846 is the root of 2/π."""
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def _softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)
