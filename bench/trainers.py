"""Puts Stave and the other libraries behind one interface, so that all are timed alike."""

import importlib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from cases import Settings, Table
from library import CONTRIB, MARGIN, VALUE, Stave

RATE = 0.1


def by_task(table: Table, regression: str, binary: str, multiclass: str) -> str:
    return {0: regression, 2: binary}.get(table.classes, multiclass)


def objective_of(table: Table) -> str:
    return by_task(table, "reg:squarederror", "binary:logistic", "multi:softprob")


def is_ordinary(table: Table, settings: Settings) -> bool:
    """Whether the table is dense, and has one target with its usual objective."""
    return isinstance(table.x, np.ndarray) and "objective" not in settings and table.y.ndim == 1


def installed(name: str) -> bool:
    """Whether a peer can be imported. If it cannot, a line says so."""
    if not (found := find_spec(name.lower())):
        print(f"{name} is not installed, so it is skipped")
    return found is not None


class Trainer:
    """Each step is complete on return."""

    version: str

    def __init__(self, device: str, build: Path) -> None:
        self.device, self.build = device, build

    def load(self, package: str) -> Any:
        module = importlib.import_module(package)
        self.version = module.__version__
        return module

    def takes(self, table: Table, settings: Settings) -> bool:
        return True

    def bin(self, table: Table, settings: Settings) -> Any:
        """From arrays on the host to bins on the device."""
        raise NotImplementedError

    def start(self, bins: Any) -> Any:
        """Returns what one call to `boost` takes as its bins. This step is not timed."""
        return bins

    def boost(self, table: Table, bins: Any, settings: Settings) -> Any:
        raise NotImplementedError

    def test(self, table: Table, model: Any) -> Any:
        """Values or probabilities for the test rows."""
        raise NotImplementedError

    def explainer(self, table: Table, model: Any, rows: Any) -> Callable[[], object] | None:
        """A call that finds the contributions of rows that are on the GPU, if there is one."""
        return None

    def scorer(self, table: Table, model: Any, rows: Any) -> Callable[[], object] | None:
        """A call that finds the margins of rows that are on the GPU, if there is one."""
        return None


class Owned:
    """A handle of Stave's that is freed with this object."""

    def __init__(self, stave: Stave, kind: str, handle: Any) -> None:
        self.stave, self.kind, self.handle = stave, kind, handle

    def __del__(self) -> None:
        self.stave.free(**{self.kind: self.handle})


class StaveTrainer(Trainer):
    def __init__(self, device: str, build: Path) -> None:
        super().__init__(device, build)
        self.stave = Stave(build / "libstave.so", device)
        self.version = self.stave.version

    def bin(self, table: Table, settings: Settings) -> Owned:
        shard = self.stave.bin(table.x, table.y, {"objective": objective_of(table), **settings})
        return Owned(self.stave, "shard", shard)

    def boost(self, table: Table, bins: Owned, settings: Settings) -> Owned:
        model = self.stave.train(bins.handle, {"objective": objective_of(table), **settings})
        return Owned(self.stave, "model", model)

    def predictor(self, model: Owned) -> Owned:
        handle = self.stave.make("predictor_create", self.stave.job, model.handle)
        return Owned(self.stave, "predictor", handle)

    def test(self, table: Table, model: Owned) -> Any:
        out = np.empty((len(table.test_y), table.outputs))
        predictor = self.predictor(model)
        self.stave.predict(predictor.handle, table.test_x, VALUE, out)
        return out

    def scorer(self, table: Table, model: Owned, rows: Any) -> Callable[[], object]:
        import cupy

        out = cupy.empty((len(rows), table.outputs))
        predictor = self.predictor(model)
        return lambda: self.stave.predict(predictor.handle, rows, MARGIN, out)

    def explainer(self, table: Table, model: Owned, rows: Any) -> Callable[[], object]:
        import cupy

        out = cupy.empty((len(rows), table.outputs, rows.shape[1] + 1))
        predictor = self.predictor(model)

        def explain() -> object:
            self.stave.predict(predictor.handle, rows, CONTRIB, out)
            return out.astype(np.float32).get()  # XGBoost's results are float32, on the host

        return explain


class XGBoost(Trainer):
    def __init__(self, device: str, build: Path) -> None:
        super().__init__(device, build)
        self.xgboost = self.load("xgboost")

    def takes(self, table: Table, settings: Settings) -> bool:
        return "max-leaves" not in settings

    def bin(self, table: Table, settings: Settings) -> Any:
        rows = table.x
        if self.device == "cuda" and isinstance(rows, np.ndarray):
            rows = importlib.import_module("cupy").asarray(rows)
        return self.xgboost.QuantileDMatrix(rows, table.y, max_bin=settings["max-bins"])

    def boost(self, table: Table, bins: Any, settings: Settings) -> Any:
        options = {
            "objective": settings.get("objective", objective_of(table)),
            "num_class": table.classes if table.classes > 2 else None,
            "device": self.device,
            "eta": RATE,
            "max_depth": settings["max-depth"],
            "max_bin": settings["max-bins"],
            "subsample": settings.get("subsample"),
            "colsample_bytree": settings.get("colsample"),
        }
        return self.xgboost.train(options, bins, settings["rounds"])

    def test(self, table: Table, model: Any) -> Any:
        on_host = model.copy()
        on_host.set_param("device", "cpu")
        return on_host.inplace_predict(table.test_x)

    def scorer(self, table: Table, model: Any, rows: Any) -> Callable[[], object]:
        return lambda: model.inplace_predict(rows, predict_type="margin").device.synchronize()

    def explainer(self, table: Table, model: Any, rows: Any) -> Callable[[], object]:
        matrix = self.xgboost.DMatrix(rows)
        return lambda: model.predict(matrix, pred_contribs=True)


class LightGBM(Trainer):
    """It grows leaf-wise, so it takes only those cases. On a GPU it needs its CUDA build."""

    def __init__(self, device: str, build: Path) -> None:
        super().__init__(device, build)
        self.lightgbm = self.load("lightgbm")

    def takes(self, table: Table, settings: Settings) -> bool:
        return "max-leaves" in settings

    def bin(self, table: Table, settings: Settings) -> Any:
        options = {"device_type": self.device, "verbose": -1}
        return self.lightgbm.Dataset(table.x, table.y, params=options).construct()

    def boost(self, table: Table, bins: Any, settings: Settings) -> Any:
        options = {
            "objective": by_task(table, "l2", "binary", "multiclass"),
            "num_class": table.classes if table.classes > 2 else 1,
            "num_leaves": settings["max-leaves"],
            "learning_rate": RATE,
        }
        return self.lightgbm.train({**bins.params, **options}, bins, settings["rounds"])

    def test(self, table: Table, model: Any) -> Any:
        return model.predict(table.test_x)


def falcata_options(device: str, depth: int, leaves: int = 0) -> dict[str, Any]:
    """On a GPU, Falcata runs in fixed point, the faster mode that keeps its accuracy."""
    return {
        "device_type": device,
        "quant_mode": "fixedpoint" if device == "cuda" else "none",
        "learning_rate": RATE,
        "max_depth": depth or -1,
        "num_leaves": leaves or 2**depth,
        "verbose": -1,
    }


class Falcata(Trainer):
    """A fork of LightGBM, with that library's calls and default regularisation."""

    def __init__(self, device: str, build: Path) -> None:
        super().__init__(device, build)
        self.falcata = self.load("falcata")

    def takes(self, table: Table, settings: Settings) -> bool:
        return is_ordinary(table, settings)

    def bin(self, table: Table, settings: Settings) -> Any:
        depth, leaves = int(settings["max-depth"]), int(settings.get("max-leaves", 0))
        options = falcata_options(self.device, depth, leaves) | {
            "objective": by_task(table, "l2", "binary", "multiclass"),
            "num_class": table.outputs,
            "max_bin": int(settings["max-bins"]) - 1,
            "bagging_fraction": settings.get("subsample", 1.0),
            "bagging_freq": int("subsample" in settings),
            "feature_fraction": settings.get("colsample", 1.0),
        }
        bins = self.falcata.Dataset(table.x, table.y, params=options).construct()
        self.start(bins)  # It is a new booster that moves the bins to the GPU.
        return bins

    def start(self, bins: Any) -> Any:
        return self.falcata.Booster(bins.params, bins)

    def boost(self, table: Table, bins: Any, settings: Settings) -> Any:
        for _ in range(int(settings["rounds"])):
            bins.update()
        return bins

    def test(self, table: Table, model: Any) -> Any:
        return model.predict(table.test_x)


class Bonsai(Trainer):
    def __init__(self, device: str, build: Path) -> None:
        super().__init__(device, build)
        self.bonsai = self.load("bonsai")

    def takes(self, table: Table, settings: Settings) -> bool:
        return is_ordinary(table, settings)

    def bin(self, table: Table, settings: Settings) -> Any:
        bins = int(settings["max-bins"]) - 1
        return self.bonsai.Dataset(table.x, table.y, max_bin=bins, device=self.device)

    def boost(self, table: Table, bins: Any, settings: Settings) -> Any:
        grower = "leafwise" if "max-leaves" in settings else "depthwise"
        options = {
            "dispatch.grower_name": f"cuda_{grower}" if self.device == "cuda" else grower,
            "dispatch.objective_name": by_task(table, "mse", "logloss", "softmax"),
            "dispatch.sampler_name": "bernoulli" if "subsample" in settings else "all_rows",
            "objective.n_classes": max(table.classes, 3),
            "booster.n_iters": settings["rounds"],
            "booster.learning_rate": RATE,
            "sampler.subsample": settings.get("subsample", 1.0),
            "tree.feature_fraction": settings.get("colsample", 1.0),
            "tree.max_depth": settings["max-depth"] or 255,
            "tree.max_leaves": settings.get("max-leaves", 0),
            "tree.lambda_l2": settings.get("l2", 1.0),
            "tree.min_child_hess": settings.get("min-child-weight", 1.0),
            "tree.min_data_in_leaf": settings.get("min-leaf-rows", 1),
        }
        return self.bonsai.train(options, bins)

    def test(self, table: Table, model: Any) -> Any:
        return (model.predict_proba if table.classes else model.predict)(table.test_x)


class CatBoost(Trainer):
    """It moves its bins to the GPU as it starts to boost, so that time is counted as boosting."""

    def __init__(self, device: str, build: Path) -> None:
        super().__init__(device, build)
        self.catboost = self.load("catboost")

    def takes(self, table: Table, settings: Settings) -> bool:
        plain = set(settings) == {"rounds", "max-depth", "max-bins"}
        return plain and isinstance(table.x, np.ndarray) and table.y.ndim == 1

    def bin(self, table: Table, settings: Settings) -> Any:
        pool = self.catboost.Pool(table.x, table.y)
        pool.quantize(border_count=int(settings["max-bins"]) - 2)
        return pool

    def boost(self, table: Table, bins: Any, settings: Settings) -> Any:
        options = {
            "loss_function": by_task(table, "RMSE", "Logloss", "MultiClass"),
            "task_type": "GPU" if self.device == "cuda" else "CPU",
            "iterations": settings["rounds"],
            "depth": settings["max-depth"],
            "learning_rate": RATE,
            "grow_policy": "Depthwise",
            "bootstrap_type": "No",
            "leaf_estimation_iterations": 1,
            "verbose": 0,
            "allow_writing_files": False,
        }
        return self.catboost.CatBoost(options).fit(bins)

    def test(self, table: Table, model: Any) -> Any:
        kind = "Probability" if table.classes else "RawFormulaVal"
        return model.predict(table.test_x, prediction_type=kind)


TRAINERS: dict[str, type[Trainer]] = {
    "Stave": StaveTrainer,
    "XGBoost": XGBoost,
    "Falcata": Falcata,
    "bonsai": Bonsai,
    "LightGBM": LightGBM,
    "CatBoost": CatBoost,
}
