"""The graphs on which link predictors are judged today."""

from experiments.datasets import parsers
from experiments.datasets.benchmark import Benchmark, github
from experiments.splits.dataset import Protocol

_SEAL = "muhanzhang/SEAL/ca1f019a15fb0c21796042165b4e6bee73981dd3/Python/data"
_HEART = "selinceydeli/LPFormer/35c151dd606f2bdedbce2c4108a7ce001dcc72a9/dataset/citeseer"
_PYKEEN = "pykeen/pykeen/05c7bbb20c952f3e5e958e694344ace4005b1bbb/src/pykeen/datasets/kinships"
_STG = "evaasun/STG/5ab3729207e1906b9dbdf853cf4b431a23ab4460/processed_data"


def _static(file: str, about: str, sha256: str) -> Benchmark:
    source = github(_SEAL, f"{file}.mat", sha256, "seal")
    return Benchmark(
        about, "collected by Zhang and Chen 2018", (source,), parsers.seal, Protocol(split="links")
    )


def _stream(name: str, about: str, sha256: str) -> Benchmark:
    source = github(f"{_STG}/{name}", f"ml_{name}.csv", sha256)
    return Benchmark(
        about, "prepared by Poursafaei et al. 2022", (source,), parsers.stream, Protocol(split="stream")
    )


FIELD = {
    "usair": _static(
        "USAir",
        "flights between 332 US airports",
        "6b48a37e2bb398234e5383787c30dca087de704366a2b7b05d64cc2f53210e0b",
    ),
    "ns": _static(
        "NS",
        "co-authorships of 1,589 network scientists",
        "c69258a674e13115e34ec11343c92f352bcec635baf3fe40f0adf6e8a5037019",
    ),
    "pb": _static(
        "PB",
        "links between 1,222 US political blogs",
        "c0eca0a3b5bac0ecd46491c2a1e080ec22e445d28f9975bc776dc07b3d672d88",
    ),
    "yeast": _static(
        "Yeast",
        "interactions of 2,375 yeast proteins",
        "2d199acffa6cecd9dfd0d13f0c4eaecd34158e83f1a717e5da7e38089692e112",
    ),
    "celegans": _static(
        "Celegans",
        "the 297 neurons of C. elegans",
        "450bb6f3ca833a65f53ee59103945ef87da70de2c6d262b1a760b9eefce287d6",
    ),
    "power": _static(
        "Power",
        "the western US power grid, 4,941 nodes",
        "87d7b9d5449b6a18fad4fdd662efd33be84c805ea66692f9e2e0791569c5a478",
    ),
    "router": _static(
        "Router", "5,022 Internet routers", "bae603199c2ddb0f8776acb1962c9c6ed89773da9d41377d6a7f8cc2b1e3a1c1"
    ),
    "ecoli": _static(
        "Ecoli",
        "reactions between 1,805 metabolites of E. coli",
        "6701fdf0a01c01406e98f9874b04d4fbcae5786d71fad009f4501c0b6086df5e",
    ),
    "citeseer-hard": Benchmark(
        "citations between 3,327 papers, with 500 hard negatives for each test link",
        "Citeseer; split and negatives from HeaRT, Li et al. 2023",
        (
            github(
                _HEART,
                "train_pos.txt",
                "1e97ad3a73ecfeb69489aa6d92d02dc44c2925b4056a8e4cd4b548f1c0ebaa27",
                "heart-citeseer",
            ),
        ),
        parsers.citeseer,
        Protocol(),
        test_sources=(
            github(
                _HEART,
                "test_pos.txt",
                "9a9e06bc89cfc090f35093ecfc4dd5e5e6b979f6be3442c8450f140af127898f",
                "heart-citeseer",
            ),
            github(
                _HEART,
                "heart_test_samples.npy",
                "fed77fda471126e038f0abd9cf42c8b2b9f1491c4c1cd4dd7d2c258a5239fd10",
                "heart-citeseer",
            ),
        ),
        parse_test=parsers.hard_negatives,
    ),
    "kinships": Benchmark(
        "25 kinship terms among 104 people, as triples",
        "Denham; the split used by Dettmers et al. 2018",
        (
            github(
                _PYKEEN,
                "train.txt",
                "738612111a6acf0e39662bde24c7e72a4d1edf20931beea077da367dda689731",
                "kinships",
            ),
        ),
        parsers.triples,
        Protocol(),
        test_sources=(
            github(
                _PYKEEN,
                "test.txt",
                "05e5733265761d55be9c05bfaff5a8d0808df46f9c1e9d66cc3f2fe114e43d88",
                "kinships",
            ),
            github(
                _PYKEEN,
                "valid.txt",
                "c56f8630a583178b1e569f11a64aa535ae1ce0b0912d8b1e24716be2b37f04da",
                "kinships",
            ),
        ),
        parse_test=parsers.test_triples,
    ),
    "uci": _stream(
        "uci",
        "59,835 messages between 1,899 students (Panzarasa et al. 2009)",
        "5ba41c54e0f9fa1031924cf5ed34d6b3d5c38fd5468364a394900fb4474f302f",
    ),
    "enron": _stream(
        "enron",
        "125,235 emails between 184 employees of Enron",
        "83777a7449e31ab486bb64242180a04beda61c23798b2fc1f6deea530fbd2cef",
    ),
}
