// Reads a PLINK fileset, with a table of labels and lists of rows and columns. An input is those
// files one after another, each but the last ended by a zero byte.
#include <fcntl.h>

#include "table_sum.h"

static const char *const files[] = {"a.fam", "a.bim", "labels", "rows", "columns", "a.bed"};
enum { FILES = sizeof files / sizeof *files };

// An input's length picks one of these lists of names and values.
static const char *const settings[][MOST_WORDS] = {
    {NULL},
    {"label", "PHENO1", "weight", "SEX", "group", "FID"},
    {"id", "IID", "label", "PHENO1", "only-rows", "rows"},
    {"id", "IID", "label", "PHENO1", "only", "columns"},
    {"id", "IID", "label-file", "labels", "label", "y"},
    {"id", "IID", "label-file", "labels", "label", "y,z"},
    {"id", "IID", "label-file", "labels", "label", "2"},
};
enum { LISTS = sizeof settings / sizeof *settings };

static char folder[] = P_tmpdir "/stave-fuzz-XXXXXX";
static int first_folder = -1; // where libFuzzer keeps its corpus
static stave_options options[LISTS];

static void remove_folder(void) {
    if (chdir(folder) != 0) return;
    for (int i = 0; i < FILES; i++) (void)remove(files[i]);
    (void)remove(folder);
}

static void set_up(void) {
    first_folder = open(".", O_RDONLY | O_DIRECTORY);
    require(first_folder >= 0 && mkdtemp(folder) && !atexit(remove_folder), "a folder was made");
    for (int i = 0; i < LISTS; i++) fuzz_options(settings[i], &options[i]);
}

static void write_files(const uint8_t *bytes, size_t size) {
    for (int i = 0; i < FILES; i++) {
        const uint8_t *end = i < FILES - 1 ? memchr(bytes, 0, size) : NULL;
        const size_t length = end ? (size_t)(end - bytes) : size;
        FILE *file = fopen(files[i], "wb");
        require(file && fwrite(bytes, 1, length, file) == length && !fclose(file),
                "the input was written");
        bytes += length + (end != NULL);
        size -= length + (end != NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (first_folder < 0) set_up();
    require(!chdir(folder), "the folder can be entered");
    write_files(bytes, size);
    require_same_in_any_blocks("a.bed", &options[size % LISTS]);
    require(!fchdir(first_folder), "the folder can be left");
    return 0;
}
