"""What sort of picture an embedding shows: the answer whose descriptions fit it best."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from scipy.special import logsumexp, softmax

from tagmill.vision.siglip import Siglip

PLACEHOLDER_FLATNESS = 0.5  # a placeholder is mostly a plain background
PEOPLE_CHANCE = 0.05  # low, as a face that is not looked for is never found


@dataclass(frozen=True)
class Questions:
    """For each question and answer, its descriptions' vectors times the model's scale."""

    vectors: dict[str, dict[str, np.ndarray]]

    @classmethod
    def of(cls, model: Siglip) -> "Questions":
        questions = tomllib.loads((files("tagmill.vision") / "descriptions.toml").read_text("utf-8"))
        return cls(
            {
                question: {
                    answer: model.scale * model.embed_texts(texts) for answer, texts in answers.items()
                }
                for question, answers in questions.items()
            }
        )

    def answer(self, question: str, embeddings: np.ndarray) -> list[str]:
        answers = list(self.vectors[question])
        return [answers[best] for best in self._logits(question, embeddings).argmax(axis=1)]

    def may_show_people(self, embeddings: np.ndarray) -> np.ndarray:
        return softmax(self._logits("people", embeddings), axis=1)[:, 0] > PEOPLE_CHANCE

    def kinds(self, embeddings: np.ndarray, flatness: np.ndarray) -> list[str]:
        kinds, logits = list(self.vectors["kind"]), self._logits("kind", embeddings)
        # "Image not available" was the alt text of all sorts of photos that the model learned from.
        logits[flatness < PLACEHOLDER_FLATNESS, kinds.index("placeholder")] = -np.inf
        return [kinds[best] for best in logits.argmax(axis=1)]

    def _logits(self, question: str, embeddings: np.ndarray) -> np.ndarray:
        answers = self.vectors[question].values()
        return np.stack([logsumexp(embeddings @ texts.T, axis=1) for texts in answers], axis=1)
