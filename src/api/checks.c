// Compares the ranks' options.
#include "api/checks.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"
#include "federated/job.h"
#include "options/table.h"

BEGIN_UNPADDED
typedef struct {
    char text[120];
    uint64_t checksum; // of the whole value, which may be longer than `text`
} option_value;
END_UNPADDED

static bool is_compared(const comm *ranks, int agreement, bool one_table) {
    if (job_is_federated(ranks)) return agreement == AGREE_ALWAYS;
    return agreement != AGREE_NEVER && (agreement != AGREE_ON_ONE_TABLE || one_table);
}

// An option that is not compared may be private to this rank, and is left blank.
static void record_values(const comm *ranks, const stave_options *options, bool one_table,
                          option_value *values) {
    for (int i = 0; i < option_count; i++) {
        const option_entry *entry = &option_table[i];
        if (!is_compared(ranks, entry->about.ranks_agree, one_table)) continue;
        option_format(entry, options, values[i].text, sizeof values[i].text);
        char formatted[OPTION_VALUE_BYTES];
        const char *whole = option_whole_value(entry, options, formatted);
        values[i].checksum = crc32_z(0, (const Bytef *)whole, strlen(whole));
    }
}

static stave_status find_difference(const option_value *first, const option_value *mine,
                                    const comm *ranks, bool one_table) {
    for (int i = 0; i < option_count; i++) {
        const stave_option *about = &option_table[i].about;
        if (!is_compared(ranks, about->ranks_agree, one_table)) continue;
        if (strcmp(first[i].text, mine[i].text) != 0 || first[i].checksum != mine[i].checksum)
            return FAIL(STAVE_ERROR_USAGE,
                        "the ranks must agree on --%s, but it is %s on rank 0 and %s on rank %d",
                        about->name, first[i].text, mine[i].text, comm_rank(ranks));
    }
    return STAVE_OK;
}

static stave_status compare_options(comm *ranks, const stave_options *options, bool one_table) {
    option_value *first;
    TRY(ALLOCATE(first, 2 * (int64_t)option_count));
    option_value *mine = first + option_count;
    record_values(ranks, options, one_table, mine);
    memcpy(first, mine, (size_t)option_count * sizeof *first);
    stave_status status =
        comm_broadcast(ranks, UNPADDED(first), option_count * (int64_t)sizeof *first, 0);
    if (!status) status = comm_agree(ranks, find_difference(first, mine, ranks, one_table));
    free(first);
    return status;
}

stave_status begin_collective(comm *ranks, const stave_options *options, bool one_table) {
    TRY(comm_check_process(ranks));
    if (options->federated && !job_is_federated(ranks))
        return comm_announce(ranks, FAIL(STAVE_ERROR_USAGE,
                                         "the option federated must be set before the job opens"));
    return comm_announce(ranks, compare_options(ranks, options, one_table));
}
