// Three organisations open tables, and each gets its rows in the label holder's order. One party is
// the test's MPI job, and the other two are threads of its rank 0.
// Ranks: 2
#include <math.h>
#include <stdlib.h>

#include "data/table/table.h"
#include "federated/link/session.h"
#include "two_ends.h"

enum { PARTIES = 3, HOLDER = 0, IDS = 60, COLUMNS = 2 };

typedef struct {
    int number;
    bool is_mpi_job;
    const char *unmatched;
    test_identity identity;
    char trust[2 * STAVE_FINGERPRINT_BYTES], path[512];
    stave_status status;
    char error[MESSAGE_BYTES];
    int64_t rows;
    float cells[IDS][COLUMNS];
} party;

static party parties[PARTIES];
static heard_address address;

static bool has_id(int number, int id) {
    return id % (7 + 2 * number) != number;
}

static float cell_of(int number, int id, int column) {
    return (float)(1000 * number + 100 * column + id);
}

// Each party has its own order.
static int id_at(int number, int line) {
    return line * (7 + 6 * number) % IDS;
}

static void write_table(party *self) {
    char name[32];
    (void)snprintf(name, sizeof name, "party-%d.csv", self->number);
    (void)snprintf(self->path, sizeof self->path, "%s", test_path(name));
    FILE *file = fopen(self->path, "w");
    (void)fprintf(file, self->number == HOLDER ? "id,a,b,y,w\n" : "id,a,b\n");
    for (int line = 0; line < IDS; line++) {
        const int id = id_at(self->number, line);
        if (!has_id(self->number, id)) continue;
        (void)fprintf(file, self->number == 1 ? "%d.0,%g,%g" : "%d,%g,%g", id,
                      cell_of(self->number, id, 0), cell_of(self->number, id, 1));
        if (self->number == HOLDER) (void)fprintf(file, ",%d,%d", id, id + 1);
        (void)fprintf(file, "\n");
    }
    ck_assert(!fclose(file));
}

static stave_status keep_cells(void *context, const batch *view, int64_t first) {
    party *self = context;
    batch_read(view, 0, view->rows, 1, self->cells[first]);
    return STAVE_OK;
}

static void check_holder(const party *self, const table *data, bool has_ids) {
    id_cursor cursor = table_id_cursor(data);
    text_pool id = {0};
    for (int64_t row = 0; row < data->rows; row++, id.size = 0) {
        ck_assert(data->meta.labels.values[row] == self->cells[row][0]);
        ck_assert(data->meta.weights[row] == self->cells[row][0] + 1);
        if (has_ids) ASSERT_OK(id_cursor_append(&cursor, row, &id));
        ck_assert(!has_ids || strtof(id.bytes, NULL) == self->cells[row][0]);
    }
    id_cursor_clear(&cursor);
    free(id.bytes);
}

static stave_status read_table(party *self, stave_job *job, const stave_options *options) {
    table *data;
    TRY(stave_table_open(job, self->path, options, &data));
    self->rows = data->rows;
    const selection all = {.columns = (int32_t[]){0, 1}, .column_count = COLUMNS};
    ASSERT_OK(table_scan(data, &all, keep_cells, self));
    if (self->number == HOLDER) check_holder(self, data, comm_rank(job) == 0);
    table_free(data);
    session *linked = session_of(job);
    ck_assert_int_eq(session_link_count(linked), self->number == HOLDER ? 2 : 1);
    ck_assert(session_is_holder(linked) == (self->number == HOLDER));
    TRY(session_hello(linked, PURPOSE_TRAIN, self->number == HOLDER));
    return session_agree(linked, STAVE_OK);
}

static void *run_party(void *argument) {
    party *self = argument;
    const bool holds = self->number == HOLDER;
    const bool has_links = comm_rank(test_comm()) == 0;
    const char *const settings[][2] = {
        {"device", "cpu"},
        {"threads", "1"},
        {"id", "id"},
        {"identity", self->identity.path},
        {"trust", self->trust},
        {holds ? "listen" : "connect",
         holds || !has_links ? "127.0.0.1:0" : await_address(&address)},
        {"label", holds ? "y" : NULL},
        {"weight", holds ? "w" : NULL},
        {"unmatched", holds ? self->unmatched : NULL}};
    stave_options options;
    options_init(&options);
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        if (settings[i][1]) ASSERT_OK(options_set(&options, settings[i][0], settings[i][1]));
    stave_on_link_log(note_address, &address);
    stave_job *job;
    ASSERT_OK(self->is_mpi_job ? stave_job_open(&options, &job)
                               : stave_job_open_on(NULL, &options, &job));
    self->status = read_table(self, job, &options);
    (void)snprintf(self->error, sizeof self->error, "%s", status_message());
    stave_job_close(job);
    stave_on_link_log(NULL, NULL);
    options_clear(&options);
    return NULL;
}

static void run_parties(int mpi_party, const char *unmatched) {
    address.known = false;
    for (int i = 0; i < PARTIES; i++) {
        parties[i] = (party){.number = i,
                             .is_mpi_job = i == mpi_party,
                             .unmatched = unmatched,
                             .identity = new_identity()};
        write_table(&parties[i]);
        (void)snprintf(parties[i].trust, sizeof parties[i].trust, "%s",
                       parties[HOLDER].identity.fingerprint);
    }
    (void)snprintf(parties[HOLDER].trust, sizeof parties[HOLDER].trust, "%s,%s",
                   parties[1].identity.fingerprint, parties[2].identity.fingerprint);
    const bool hosts_others = comm_rank(test_comm()) == 0;
    pthread_t threads[PARTIES];
    for (int i = 0; hosts_others && i < PARTIES; i++)
        if (i != mpi_party) pthread_create(&threads[i], NULL, run_party, &parties[i]);
    run_party(&parties[mpi_party]);
    for (int i = 0; hosts_others && i < PARTIES; i++)
        if (i != mpi_party) pthread_join(threads[i], NULL);
}

static bool ran_here(const party *self) {
    return self->is_mpi_job || comm_rank(test_comm()) == 0;
}

START_TEST(each_party_gets_its_rows_in_the_holders_order) {
    const bool keeps_all = _i / 2;
    run_parties(_i % 2, keeps_all ? "missing" : NULL);
    for (const party *self = parties; self < parties + PARTIES; self++) {
        if (!ran_here(self)) continue;
        ck_assert_msg(!self->status, "%s", self->error);
        int64_t row = 0;
        for (int line = 0; line < IDS; line++) {
            const int id = id_at(HOLDER, line);
            if (!has_id(HOLDER, id) || !(keeps_all || (has_id(1, id) && has_id(2, id)))) continue;
            for (int column = 0; column < COLUMNS; column++)
                ck_assert(has_id(self->number, id)
                              ? self->cells[row][column] == cell_of(self->number, id, column)
                              : isnan(self->cells[row][column]));
            row++;
        }
        ck_assert_int_eq(self->rows, row);
    }
}
END_TEST

START_TEST(only_the_holder_learns_which_id_was_refused_as_unmatched) {
    run_parties(_i, "error");
    for (const party *self = parties; self < parties + PARTIES; self++) {
        const bool holds = self->number == HOLDER;
        if (!ran_here(self)) continue;
        ck_assert_int_eq(self->status, holds ? STAVE_ERROR_INPUT : STAVE_ERROR_COMM);
        ck_assert_msg(strstr(self->error, holds ? "IDs are absent" : "in its own output"), "%s",
                      self->error);
    }
}
END_TEST

START_TEST(a_job_that_opened_without_links_does_not_train_alone_when_asked_to_connect) {
    stave_options options;
    options_init(&options);
    ASSERT_OK(options_set(&options, "device", "cpu"));
    stave_job *job;
    ASSERT_OK(stave_job_open_on(NULL, &options, &job));
    const stave_batch cells = {
        .values = (float[]){1, 2}, .rows = 2, .columns = 1, .row_stride = 1, .column_stride = 1};
    table *data;
    ASSERT_OK(stave_table_from_batch(job, &cells, NULL, STAVE_WHOLE_TABLE, &data));
    ASSERT_OK(stave_table_set_labels(data, (double[]){0, 1}, 2));
    ASSERT_OK(options_set(&options, "connect", "127.0.0.1:7400"));
    stave_shard *bins;
    ASSERT_FAILS(stave_shard_build(data, &options, &bins), STAVE_ERROR_USAGE,
                 "before the job opens");
    table_free(data);
    stave_job_close(job);
    options_clear(&options);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests,
                   a_job_that_opened_without_links_does_not_train_alone_when_asked_to_connect);
    tcase_add_loop_test(tests, each_party_gets_its_rows_in_the_holders_order, 0, 4);
    tcase_add_loop_test(tests, only_the_holder_learns_which_id_was_refused_as_unmatched, 0, 2);
}
