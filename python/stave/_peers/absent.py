"""What to use instead of those names of XGBoost and LightGBM that Stave does not have."""

_INSTEAD = {
    "DataIter ExtMemQuantileDMatrix Sequence": (
        "give Dataset the path of a file, which Stave reads in batches, or an Arrow stream"
    ),
    "XGBRFClassifier XGBRFRegressor": "Stave trains no random forests",
    "dask spark collective DaskLGBMClassifier DaskLGBMRanker DaskLGBMRegressor": (
        "give train the argument ranks or comm"
    ),
    "set_config get_config config_context register_logger": (
        "Stave has no global settings, and prints only what verbose_eval or a callback asks for"
    ),
}
ADVICE = {name: advice for names, advice in _INSTEAD.items() for name in names.split()}
