// The public functions that make several output files appear together, or not at all.
#include "comm/outputs.h"

#include "api/checks.h"
#include "data/read/file_list.h"
#include "data/table/column_choice.h"

int stave_file_same(const char *first, const char *second) {
    return first && second && output_file_same(first, second);
}

int stave_file_in_table(const char *file, const char *path) {
    return file && path && file_is_in_table(file, path);
}

static stave_status stop_at_file(void *file, const char *item) {
    return output_file_same(file, item) ? STAVE_ERROR_USAGE : STAVE_OK;
}

int stave_file_in_list(const char *file, const char *list) {
    return file && list && column_list_each(list, stop_at_file, (void *)file) != STAVE_OK;
}

stave_status stave_file_writers(stave_job *job, const char *const *paths, int count, int written,
                                int *writers) {
    NEED(job);
    NEED_ON(job, paths);
    NEED_ON(job, writers);
    if (written < 0 || written > count)
        return comm_announce(job, FAIL(STAVE_ERROR_USAGE, "stave_file_writers(): `written` must be "
                                                          "from 0 to `count`"));
    return comm_announce(job, comm_count_writers(job, paths, count, written, writers));
}

stave_status stave_outputs_open(stave_outputs **outputs) {
    NEED(outputs);
    return output_set_open(outputs);
}

stave_status stave_outputs_commit(stave_outputs *outputs, stave_job *job) {
    if (!job) {
        NEED(outputs);
        return comm_commit_outputs(NULL, outputs, STAVE_OK);
    }
    NEED_ON(job, outputs);
    return comm_announce(job, comm_commit_outputs(job, outputs, STAVE_OK));
}

void stave_outputs_unlink(const stave_outputs *outputs) {
    if (outputs) output_set_unlink(outputs);
}

void stave_outputs_free(stave_outputs *outputs) {
    output_set_free(outputs);
}
