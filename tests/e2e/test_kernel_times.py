"""The worked example in jobs/kernel_times, on real and made-up Nsight Compute profiles."""

import csv
import re
import shlex
import sys

import numpy as np
import pytest

from helpers import PROGRAM, ROOT, command_line, execute, mpi_environment, peer, real_data

JOB = ROOT / "jobs/kernel_times"
sys.path.append(str(JOB))

from estimate import DURATION, FEATURES  # noqa: E402

READ, SHARED = FEATURES[0], FEATURES[-1]
BASE_UNITS = {READ: ("byte", 1), SHARED: ("byte/block", 1), DURATION: ("nsecond", 1)}
KERNELS = 60


def metrics(seed):
    """Kernels whose time follows the bytes that they read and their shared memory."""
    random = np.random.default_rng(seed)
    columns = {name: random.integers(1, 5000, KERNELS) for name in FEATURES}
    columns[READ] = random.integers(1000, 5_000_000, KERNELS)
    columns[DURATION] = 2000 + columns[READ] // 100 + columns[SHARED]
    return columns


def profile_text(columns, units=BASE_UNITS, style=""):
    cells = {"ID": ["", *range(KERNELS)], "Kernel Name": ["", *["k<a, b>(int)"] * KERNELS]}
    for name, values in columns.items():
        unit, size = units.get(name, ("", 1))
        cells[name] = [unit, *(format(value / size, style) for value in values.tolist())]
    cells["nvlink__source_ports"] = ["", *["no data"] * KERNELS]
    rows = [list(cells), *zip(*cells.values(), strict=True)]
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)


class Job:
    def __init__(self, folder):
        self.folder = folder
        self.out = folder / "times.csv"
        self.write("train.csv", profile_text(metrics(1)))
        self.write("new.csv", profile_text(metrics(2)))

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def run(self, *words, stave=None):
        self.out.unlink(missing_ok=True)
        line = [sys.executable, "-B", JOB / "estimate.py", *words, "--out", self.out]
        line += ["--device", "cpu", "--stave", shlex.join(stave or [str(PROGRAM)])]
        env = mpi_environment(self.folder) if stave else None
        return execute([str(word) for word in line], cwd=self.folder, env=env)

    def column(self, name):
        with self.out.open(newline="") as file:
            return np.array([float(row[name]) for row in csv.DictReader(file)])

    def times(self, *words, **keywords):
        result = self.run(*words, **keywords)
        assert result.returncode == 0, result.stderr
        self.said = result.stdout
        return self.column("predicted_ns")

    def failure(self, *words, **keywords):
        before = set(self.folder.iterdir())
        result = self.run(*words, **keywords)
        assert result.returncode == 1 and "Traceback" not in result.stderr, result.stderr
        assert set(self.folder.iterdir()) == before
        return result.stderr.split("kernel_times: error: ")[1]


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


USUAL = ("new.csv", "--train", "train.csv")


@pytest.mark.parametrize(
    ("known", "new", "kernels"), [("resnet18", "vgg11", 111), ("vgg11", "resnet18", 235)]
)
def test_one_network_predicts_the_other_better_than_the_median(job, known, new, kernels):
    known, new = real_data(f"ncu/{known}-a100.csv"), real_data(f"ncu/{new}-a100.csv")
    with known.open(newline="") as file:
        median = np.median([float(row[DURATION]) for row in list(csv.DictReader(file))[1:]])
    times = job.times(new, "--train", known)
    measured = job.column("measured_ns")
    assert job.column("id").tolist() == list(range(kernels))
    errors = [np.abs(guess - measured).mean() / 1e3 for guess in (times, median)]
    assert errors[0] < 0.75 * errors[1]
    assert np.abs(times / measured - 1).mean() < 0.5 * np.abs(median / measured - 1).mean()
    reported = [float(text) for text in re.findall(r"absolute error ([\d.]+)", job.said)]
    assert reported == pytest.approx(errors, abs=0.01)


@pytest.mark.parametrize(
    "units",
    [
        {READ: ("Mbyte", 1e6), SHARED: ("Kbyte/block", 1e3), DURATION: ("usecond", 1e3)},
        {READ: ("Kbyte", 1e3), SHARED: ("byte/block", 1), DURATION: ("ms", 1e6)},
    ],
)
def test_units_separators_and_chatter_change_nothing(job, units):
    expected = job.times(*USUAL)
    assert np.abs(expected / metrics(2)[DURATION] - 1).mean() < 0.15
    chatter = '==PROF== Connected to process 7\nround 1, "loss\n==WARNING== Clocks vary\n'
    text = chatter + profile_text(metrics(2), units, ",") + "\n==PROF== Disconnected\n"
    job.write("new.csv", text.replace("\n", "\r\n"))
    assert job.times(*USUAL).tolist() == expected.tolist()
    assert job.column("measured_ns").tolist() == metrics(2)[DURATION].tolist()
    job.write("train.csv", profile_text(metrics(1), units, ","))
    assert job.times(*USUAL).tolist() == expected.tolist()


def test_a_saved_model_estimates_kernels_that_were_not_timed_on_two_ranks(job):
    expected = job.times(*USUAL, "--save-model", "model.json")
    job.write("new.csv", profile_text({name: metrics(2)[name] for name in reversed(FEATURES)}))
    found = job.times("new.csv", "--model", "model.json", stave=command_line([], 2))
    assert found.tolist() == expected.tolist()
    assert job.out.read_text().startswith('id,kernel,predicted_ns\n0,"k<a, b>(int)",')


def lightgbm_model(job, target, names=(SHARED, READ)):
    lightgbm = peer("lightgbm")
    known, new = (np.column_stack([metrics(seed)[SHARED], metrics(seed)[READ]]) for seed in (1, 2))
    data = lightgbm.Dataset(known, target, feature_name=list(names) or "auto")
    model = lightgbm.train({"verbose": -1, "min_data_in_leaf": 3, "num_threads": 1}, data, 20)
    model.save_model(job.folder / "model.txt")
    return model.predict(new.astype(float))


def test_a_lightgbm_model_gives_its_own_predictions(job):
    logs = lightgbm_model(job, np.log(metrics(1)[DURATION] / 1e3))
    found = job.times("new.csv", "--model", "model.txt", "--model-unit", "us", "--model-is-log")
    assert found == pytest.approx(np.exp(logs) * 1e3, abs=0.06)


def test_a_model_that_does_not_fit_the_job_fails_it(job):
    words = ("new.csv", "--model", "model.txt")
    lightgbm_model(job, -metrics(1)[DURATION])
    assert "is not a time" in job.failure(*words)
    lightgbm_model(job, metrics(1)[DURATION], ("sm__cycles", READ))
    assert "has no column sm__cycles" in job.failure(*words)
    lightgbm_model(job, metrics(1)[DURATION], ())
    assert "must name its features" in job.failure(*words)
    job.write("model.txt", f"tree\nfeature_names={READ}\n")
    assert "stave predict failed" in job.failure(*words)
    job.write("model.txt", "a,b\n")
    assert "neither a Stave nor a LightGBM model" in job.failure(*words)


def with_cell(text):
    return lambda lines: [*lines[:4], re.sub(r'"\d+\.0"', f'"{text}"', lines[4], count=1)]


@pytest.mark.parametrize("name", ["train.csv", "new.csv"])
@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (with_cell("no data"), f'line 5: {READ} has no value, but "no data"'),
        (with_cell("1.234,5"), "not a number with a decimal point"),
        (with_cell("12,5"), "not a number with a decimal point"),
        (lambda lines: [lines[0].replace(READ, "other"), *lines[1:]], f"has no column {READ}"),
        (lambda lines: [line.replace('"byte"', '"KiB"') for line in lines], 'unknown unit "KiB"'),
        (lambda lines: [lines[0], *lines[2:]], "no row of units"),
        (lambda lines: lines[:2], "has no kernels"),
        (lambda lines: [*lines[:4], lines[4][:-3]], "line 5 is cut short"),
        (lambda lines: [*lines[:4], '"2","k"'], "line 5 has 2 cells"),
        (lambda lines: [*lines, "==ERROR== LaunchFailed"], "the profiler failed"),
        (lambda lines: ['"ID","Kernel Name","Metric Name"'], "--page raw"),
        (lambda lines: ["==PROF== No kernels were profiled."], "--page raw"),
    ],
)
def test_a_damaged_profile_fails_the_job(job, name, damage, message):
    job.write(name, "\n".join(damage((job.folder / name).read_text().splitlines())))
    found = job.failure(*USUAL)
    assert found.startswith(name) and message in found


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("exit 3", "stave train failed with status 3"),
        ('test $1 = predict || "$0" "$@"', f"0 predictions for {KERNELS} kernels"),
        ('"$0" "$@"; test $1 = train || sed -i 2d "${@: -1}"', f"{KERNELS - 1} predictions"),
        ('"$0" "$@"; test $1 = train || sed -i 2cnan "${@: -1}"', '"nan" is not a time'),
    ],
)
def test_a_failed_step_or_an_absent_prediction_fails_the_job(job, script, message):
    assert message in job.failure(*USUAL, stave=["bash", "-c", script, str(PROGRAM)])


def test_an_absent_file_or_program_fails_the_job(job):
    assert "nowhere.csv" in job.failure("nowhere.csv", "--train", "train.csv")
    assert "./no-stave" in job.failure(*USUAL, stave=["./no-stave"])
