"""The cosine that an embedder gives to unrelated texts: about 0 for the default model, but 0.5 for some."""

from itertools import combinations
from statistics import fmean

from tallboy_daemon.embedding.backfill import Embeddings

UNRELATED = (
    "Simmer the lentils for twenty minutes, then add salt.",
    "Why does the compiler reject this generic function?",
    "Her flight to Nairobi leaves on Thursday evening.",
    "Interest rates rose again last quarter.",
    "Glaciers carve deep valleys over thousands of years.",
)
HIGHEST = 0.9


class Baseline:
    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings
        # Relevance was calibrated on the default model as it is.
        self._cosine = 0.0 if embeddings.status.provider == "onnx" else None

    async def cosine(self) -> float | None:
        """Measured once. None while the embedder does not answer."""
        if self._cosine is None:
            vectors = []
            for text in UNRELATED:
                if (vector := await self._embeddings.query(text)) is None:
                    return None
                vectors.append(vector)
            self._cosine = min(max(fmean(float(a @ b) for a, b in combinations(vectors, 2)), 0), HIGHEST)
        return self._cosine
