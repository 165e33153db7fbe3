"""Reading graphs, splitting them, and running every model through one predictor protocol."""

from linkprob.lazy import exports

__getattr__, __dir__, __all__ = exports(
    __name__,
    {
        "datasets.catalogue": ["list_datasets"],
        "evaluation": ["evaluate"],
        "generators": ["collaborations", "heavy_tailed"],
        "loading": ["load"],
        "models.blockmodels": ["IRM", "MMSB"],
        "models.latent": ["LatentFeatures"],
        "models.measures": ["Measure"],
        "models.registry": ["Predictor"],
        "models.supervised": ["Supervised"],
        "plots": ["plot_comparison", "plot_horizons"],
        "prediction": ["predict"],
        "protocols.dataset": ["Dataset", "Protocol"],
        "reproduction.runner": ["reproduce"],
    },
)
