"""libstave.so, as a C program outside the project sees it."""

import os
import re
import shlex
import shutil

import pytest

from helpers import MPIRUN, PROGRAM, ROOT, execute
from tables import random_table, write_text

LIBRARY = PROGRAM.parent / "libstave.so"
COMPILER = shlex.split(os.environ.get("STAVE_CC", "cc"))  # with the flags that the build needs
CPU_ONLY = {"CUDA_VISIBLE_DEVICES": ""}

IN_A_LOCALE = r"""
#include <locale.h>
#include <stdio.h>
#include "stave.h"

int main(void) {
    if (!setlocale(LC_ALL, "") || localeconv()->decimal_point[0] != ',') return 3;
    stave_options *options;
    stave_job *job;
    stave_table *table;
    stave_shard *shard;
    stave_model *trained, *loaded;
    stave_predictor *predictor;
    if (stave_options_create(&options) || stave_options_set(options, "label", "y") ||
        stave_options_set(options, "learning-rate", "0.25") || stave_job_open(options, &job) ||
        stave_table_open(job, "t.csv", options, &table) ||
        stave_shard_build(table, options, &shard) ||
        stave_train(shard, options, NULL, NULL, &trained) || stave_model_save(trained, "m.json") ||
        stave_model_load("m.json", &loaded) || stave_predictor_create(job, loaded, &predictor) ||
        stave_predict_to_file(predictor, table, options, "p.csv"))
        return fputs(stave_last_error(), stderr), 1;
    stave_predictor_free(predictor);
    stave_model_free(loaded);
    stave_model_free(trained);
    stave_shard_free(shard);
    stave_table_free(table);
    stave_job_close(job);
    stave_options_free(options);
}
"""


def build(folder, source):
    (folder / "example.c").write_text(source)
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT / 'include'}"]
    libraries = [f"-L{LIBRARY.parent}", "-lstave", f"-Wl,-rpath,{LIBRARY.parent}"]
    result = execute([*COMPILER, *flags, "example.c", *libraries, "-o", "example"], folder)
    assert result.returncode == 0, result.stderr
    return str(folder / "example")


def test_the_example_in_the_docs_prints_what_they_say_alone_and_on_two_ranks(tmp_path):
    page = (ROOT / "docs/c-api.md").read_text()
    program = build(tmp_path, re.search(r"```c\n(.*?)```", page, re.DOTALL)[1])
    promised = re.search(r"It prints `(.*?)`", page)[1] + "\n"
    for line in ([program], [*MPIRUN, "-np", "2", program]):
        result = execute(line, env=CPU_ONLY)
        assert (result.returncode, result.stdout) == (0, promised), result.stderr


def test_the_library_exports_the_headers_functions_and_nothing_else():
    header = re.sub(r"//.*", "", (ROOT / "include/stave.h").read_text())
    listing = execute(["nm", "--dynamic", "--defined-only", str(LIBRARY)]).stdout
    exported = {line.split()[-1] for line in listing.splitlines()}
    assert exported == set(re.findall(r"\b(stave_\w+)\(", header))


def test_a_host_program_in_a_decimal_comma_locale_reads_and_writes_the_same_bytes(stave):
    folder = stave.folder
    if not (shutil.which("localedef") and os.path.exists("/usr/share/i18n/locales/de_DE")):
        pytest.skip("a German locale cannot be made without the locales package")
    execute(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", str(folder / "de_DE")])
    data = write_text(folder / "t.csv", random_table(1, 200, 4))
    # glibc leaks its copy of LOCPATH.
    german = {"LOCPATH": str(folder), "LC_ALL": "de_DE", "LSAN_OPTIONS": "detect_leaks=0"}
    result = execute([build(folder, IN_A_LOCALE)], folder, {**german, **CPU_ONLY})
    assert result.returncode == 0, result.stderr
    trained = stave.train(data, label="y", learning_rate=0.25)
    assert (folder / "m.json").read_bytes() == trained.bytes
    assert (folder / "p.csv").read_bytes() == stave.predict(data, trained).bytes
