"""The latent feature link model: a Pyro program, a compiled sampler, and ArviZ output."""

from linkprob.lazy import exports

__getattr__, __dir__, __all__ = exports(
    __name__,
    {
        "diagnostics": ["ConvergenceWarning"],
        "fitting": ["fit"],
        "geweke": ["check_model"],
        "groups": ["compare"],
        "kernel": ["GibbsKernel"],
        "model": ["LatentFeatureModel"],
        "plots": [
            "plot_calibration",
            "plot_feature_count",
            "plot_features",
            "plot_predictive_checks",
            "plot_probabilities",
            "plot_traces",
        ],
        "posterior": ["Fit", "load"],
        "priors.base": ["Context"],
        "priors.dependent": ["DependentFeatures"],
        "priors.features": ["BetaBernoulli", "CovariateFeatures", "PowerLawIBP", "StickBreakingIBP"],
        "priors.weights": [
            "GammaWeights",
            "GaussianWeights",
            "HierarchicalWeights",
            "HorseshoeWeights",
            "LaplaceWeights",
        ],
        "simulation": ["simulate"],
        "variational": ["fit_variational"],
    },
)
