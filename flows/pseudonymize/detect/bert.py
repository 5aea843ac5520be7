"""Runs the model of the `names` extra. Importing this takes seconds, and needs the extra."""

from itertools import batched
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer
from transformers.utils import logging

_BATCH = 8  # a larger one is no faster on a CPU


class Bert:
    def __init__(self, folder: Path) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        self._tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
        self._model = AutoModelForTokenClassification.from_pretrained(folder, local_files_only=True)
        self._person = [self._model.config.label2id[label] for label in ("B-PER", "I-PER")]

    def __call__(self, sentences: list[tuple[str, ...]]) -> list[list[float]]:
        """For each word of each sentence, how likely it is to be part of a person's name."""
        return [
            chances for batch in batched(sentences, _BATCH, strict=False) for chances in self._read(batch)
        ]

    def _read(self, batch: tuple[tuple[str, ...], ...]) -> list[list[float]]:
        pieces = self._tokenizer(
            list(map(list, batch)),
            is_split_into_words=True,
            padding=True,
            truncation=True,
            return_tensors="pt",
        )
        with torch.inference_mode():
            scores = self._model(**pieces).logits.softmax(-1)[..., self._person].sum(-1).tolist()
        # The model was taught to answer at a word's first piece. An invisible sign has no pieces.
        return [
            [
                scores[row][at.start] if (at := pieces.word_to_tokens(row, word)) else 0.0
                for word in range(len(words))
            ]
            for row, words in enumerate(batch)
        ]
