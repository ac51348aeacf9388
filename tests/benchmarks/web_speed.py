"""What each page of the web interface costs in a small collection and in a large one."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from cl_service.store.training.concepts import Draft
from cl_service.workflows.training import scoring
from tests.benchmarks.report import print_table, scratch_service, timed
from tests.benchmarks.sql_speed import write_inputs
from tests.web.sites import served

SMALL = (5_000, 260)
REPEATS = 21
SAMPLE = 20_000
LOOKS = 3


def rough_concepts(service, vectors):
    """A discriminant for each tag, with looks and label issues: as pages go, a trained collection.

    Each matches about as many images as carry its tag. Training would take many times as long.
    """
    sample = vectors[:SAMPLE].astype(np.float32)
    mean, covariance = sample.mean(0), np.cov(sample.T)
    ridge = 2 * covariance.diagonal().mean() * np.eye(len(mean))
    precision = np.linalg.inv(covariance + ridge).astype(np.float32)
    tags = service.sql(
        """SELECT label, array_agg(image_id) AS ids, array_agg(substr(key, 2)::integer) AS rows
           FROM cl.labels GROUP BY label ORDER BY label"""
    )
    for number, tag in enumerate(tags):
        tagged = vectors[tag.rows].astype(np.float32)
        parts = np.array_split(tagged, LOOKS if number % 10 == 0 and len(tagged) > LOOKS else 1)
        weights = np.array([part.mean(0) - mean for part in parts]) @ precision
        background = (sample @ weights.T).max(1)
        spread, bar = background.std(), np.quantile(background, 1 - len(tagged) / len(vectors))
        scores = ((tagged @ weights.T).max(1) - bar) / spread
        doubtful = np.argsort(scores)[: len(scores) // 6 + 1]
        yield Draft(
            tag.label,
            tag.label,
            "tag",
            weights / spread,
            np.full(len(parts), -bar / spread),
            threshold=0.0,
            positives=len(tagged),
            visualness=float(np.mean(scores > 0)),
            labels=[tag.label],
            subconcepts=[
                {"detector": n, "title": f"look {n}", "context": [], "positives": len(part)}
                for n, part in enumerate(parts)
                if len(parts) > 1
            ],
            issue_images=np.array(tag.ids)[doubtful].tolist(),
            issue_confidences=(-1 / (1 + np.exp(scores[doubtful]))).tolist(),
        )


def build(service, images, concepts, index):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        vectors = write_inputs(folder, images, concepts, "dinov2")
        photos = service.collection()
        photos.ingest(folder / "manifest.csv", embeddings=folder / "vectors.npy", index=index)
    service.sql(
        """UPDATE cl_store.images SET attributes = jsonb_build_object('aisle', image_id % 12),
                                      taken_at = date '2020-01-01' + (image_id % 1825)::integer"""
    )
    drafts = list(rough_concepts(service, vectors))
    scoring.publish(service.database, photos.record.collection_id, drafts)
    service.sql("VACUUM ANALYZE")
    service.sql("CHECKPOINT")


def milliseconds(images, concepts, index):
    """The median time of each page over HTTP, by title."""
    with scratch_service() as service:
        build(service, images, concepts, index)
        names = [row.concept for row in service.collection().concepts()]
        largest, typical = "label00000", names[len(names) // 2]
        image_id = service.collection().top_images(typical, 1)[0].image_id
        with served(service) as site:
            pages = {
                "Concepts": "/",
                "Concepts, filtered": "/?text=l000",
                "Concepts, next page": "/parts/concepts?start=24",
                "A typical concept": f"/concept?name={typical}",
                "The largest concept": f"/concept?name={largest}",
                "A sub-concept": f"/concept?name={largest} (look 1)",
                "A ranking's next page": f"/parts/ranking?name={typical}&start=60",
                "An image": f"/images/{image_id}",
                "Its similar images": f"/parts/similar?like={image_id}",
                "Search": "/search",
                "Results of a search by image": f"/parts/search?like={image_id}",
                "Results of a search by concept name": f"/parts/search?text={typical}",
                "Explore": "/explore",
                "Explore, a typical concept": f"/explore?concept={typical}",
                "Explore, the largest concept": f"/explore?concept={largest}",
                "Explore, with and without": f"/explore?concept={typical}&without={largest}",
                "Explore, two large concepts": f"/explore?concept={largest}&concept=label00001",
                "Explore, one of 12 values": '/explore?value=["aisle", "3"]',
                "Explore, a value and a year": '/explore?value=["aisle", "3"]&since=2024-01-01',
                "Explore, a text": f"/explore?text={typical}",
                "Review": "/review",
                "Review of the largest label": f"/review/label?label={largest}",
                "Teach": "/teach",
                "Status": "/status",
            }
            times = {}
            for title, path in pages.items():
                site.get(path)
                times[title] = 1000 * timed(lambda path=path: site.get(path), REPEATS)
            return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=200_000)
    parser.add_argument("--concepts", type=int, default=7_000)
    parser.add_argument(
        "--no-index",
        action="store_true",
        help="skip the HNSW index, which only the two searches by image use",
    )
    options = parser.parse_args()
    large = (options.images, options.concepts)
    before, after = (milliseconds(*size, not options.no_index) for size in (SMALL, large))
    print_table(
        "Web pages, ms",
        ["Page", *("{:,} images, {:,} concepts".format(*size) for size in (SMALL, large)), "Ratio"],
        [(title, before[title], after[title], after[title] / before[title]) for title in before],
    )


if __name__ == "__main__":
    main()
