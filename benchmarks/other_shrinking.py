"""Whether a model is tied to one way of shrinking: INTER_AREA beside Lanczos followed by WebP at quality 80.

python benchmarks/other_shrinking.py MARKET MODEL
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import reid
from reid.data.degradation import Shrink
from reid.data.opening import open_data
from reid.experiments.evaluation import Ranking
from reid.features.cache import FeatureCache
from reid.features.extraction import Extractor


class LanczosWebp(Shrink):
    @property
    def key(self):
        return f"lanczos webp80 {self.area}"

    def __call__(self, image):
        height, width = self.sides(np.array(image.shape[:2])).tolist()
        small = cv2.resize(image[..., ::-1], (width, height), interpolation=cv2.INTER_LANCZOS4)
        return cv2.imdecode(cv2.imencode(".webp", small, [cv2.IMWRITE_WEBP_QUALITY, 80])[1], cv2.IMREAD_COLOR_RGB)


def main(data, model):
    extractor = Extractor(reid.load_model(model), FeatureCache.default())
    ranking = Ranking(open_data(Path(data)), extractor)
    for area in (0.16, 0.09):
        for degradation in (Shrink(area), LanczosWebp(area)):
            queries = extractor.features(ranking.trial.query, degradation).embeddings
            print(f"{degradation.key:<22}{ranking.trial.score(queries, ranking.gallery.embeddings)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
