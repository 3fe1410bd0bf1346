// LibSVM files, .npy files and callers' batches give the right cells in every kind of pass.
// Ranks: 3
#include "base/random.h"
#include "data/table/batch/input.h"
#include "read_back.h"

enum { ROWS = 150, COLUMNS = 12 };

// Mostly zeros, with some gaps and some empty rows.
static double cell_at(int64_t row, int64_t column) {
    const uint64_t draw = random_draw(3, (uint64_t)(row * COLUMNS + column)) % 40;
    return row % 9 == 4 || draw > 12 ? 0 : draw == 12 ? NAN : (double)draw / 4 - 1;
}

static bool same(float got, double wanted) {
    return isnan(wanted) ? isnan(got) : got == wanted;
}

typedef struct {
    const selection *cells;
    bool sparse;
    int64_t rows, wrong;
} audit;

static stave_status check_batch(void *context, const batch *view, int64_t first) {
    audit *seen = context;
    float dense[ROWS * COLUMNS];
    sparse_rows lists = {0};
    batch_read(view, 0, view->rows, 2, dense);
    ASSERT_OK(batch_read_sparse(view, 0, view->rows, 2, &lists));
    ck_assert(seen->sparse == (view->array.row_starts != NULL));
    ck_assert_int_le(lists.row_start[view->rows], batch_stored(view, 0, view->rows));
    for (int64_t r = 0; r < view->rows; r++) {
        const int64_t row = seen->cells->rows ? seen->cells->rows[first + r] : first + r;
        int64_t i = lists.row_start[r];
        for (int64_t c = 0; c < view->columns; c++) {
            const double wanted = cell_at(row, seen->cells->columns[c]);
            seen->wrong += !same(dense[r * view->columns + c], wanted);
            if (wanted == 0) continue;
            seen->wrong += i == lists.row_start[r + 1] || lists.columns[i] != c ||
                           !same(lists.values[i], wanted);
            i += i < lists.row_start[r + 1];
        }
        seen->wrong += i != lists.row_start[r + 1];
    }
    seen->rows += view->rows;
    sparse_rows_clear(&lists);
    return STAVE_OK;
}

// Ranks choose columns that overlap, or none, in all rows or some, or divide the rows.
static void check_passes(table *data, bool sparse) {
    ck_assert(data->rows == ROWS && data->columns == COLUMNS && data->sparse == sparse);
    static const int32_t columns[] = {0, 1, 2, 4, 5, 7, 10, 11};
    static const int64_t rows[] = {0, 4, 5, 77, 78, 149};
    const int rank = comm_rank(test_comm());
    const selection choices[] = {{columns + rank, 6, NULL, 0},
                                 {columns, rank == 1 ? 0 : 8, rows, 6},
                                 {columns + 2, 6, NULL, 0}};
    for (int i = 0; i < 3; i++) {
        audit seen = {&choices[i], sparse, 0, 0};
        ASSERT_OK(i < 2 ? table_scan(data, &choices[i], check_batch, &seen)
                        : table_scan_share(data, &choices[i], 7, check_batch, &seen));
        if (i == 2) ASSERT_OK(comm_sum_host(test_comm(), &seen.rows, 1));
        ck_assert_int_eq(seen.rows, i == 1 ? 6 : ROWS);
        ck_assert_int_eq(seen.wrong, 0);
    }
    table_free(data);
}

START_TEST(libsvm_stays_sparse_and_csv_gives_the_same_cells) {
    for (int sparse = 0; sparse < 2; sparse++) {
        text_pool text = {0};
        for (int row = 0; row < ROWS; row++) {
            print_to(&text, "%d", row);
            for (int i = 0; i < COLUMNS; i++) {
                const int c = sparse && row % 2 ? COLUMNS - 1 - i : i;
                if (!sparse) print_to(&text, ",%g", cell_at(row, c));
                if (sparse && (cell_at(row, c) != 0 || c == row))
                    print_to(&text, " %d:%g", c, cell_at(row, c));
            }
            print_to(&text, "\n");
        }
        for (int64_t block = 100; block < 20000; block *= 10) {
            table *data;
            ASSERT_OK(open_in_blocks(file_of("t", text.bytes), WITH("label", "0"), block, &data));
            check_passes(data, sparse);
        }
        free(text.bytes);
    }
}
END_TEST

START_TEST(libsvm_is_read_with_comments_and_refused_with_the_line) {
    static const reading cases[] = {
        {"# head\r\n+1 2:0.5 # note\r\n\r\n-1\r\n0\t0:1e1  1:nan\r\n",
         {0},
         "1: 0 0 0.5;-1: 0 0 0;0: 10 _ 0;"},
        {"0:1 1:2\n1:3\n", {0}, " 1 2; 0 3;"},
        {"1 0:1\n1 1:1 0:2 1:3\n", {0}, "!line 2: index 1 is given twice"},
        {"1 0:1 1:1 2:1\n1 1:1 x\n", {0}, "!line 2: \"x\" is not a LibSVM entry"},
        {"1 0:1\n1 1:high\n", {0}, "!line 2, column 1: \"high\" is not a number"},
        {"1 0:1\n1 16777216:1\n", {0}, "!past the limit of 16777216 columns"},
        {"1 0:1\n", {"group", "0"}, "!--group (but qid: and --group-file do) does not apply"},
    };
    CHECK_READINGS(cases);
}
END_TEST

static stave_status add_entries(void *context, const batch *view, int64_t first) {
    sparse_rows lists = {0};
    ASSERT_OK(batch_read_sparse(view, 0, view->rows, 1, &lists));
    *(int64_t *)context += lists.row_start[view->rows];
    sparse_rows_clear(&lists);
    return STAVE_OK;
}

// As dense rows this would be 10^11 cells.
START_TEST(a_million_sparse_columns_cost_only_their_entries) {
    enum { WIDE = 1000000, TALL = 100000 };
    text_pool text = {0};
    for (int row = 0; row < TALL; row++) print_to(&text, "1 %d:2 %d:1\n", row * 9, WIDE - 1);
    table *data;
    ASSERT_OK(open_in_blocks(file_of("t", text.bytes), NO_OPTIONS, 1 << 18, &data));
    int32_t *columns = malloc(WIDE * sizeof *columns);
    selection cells = {.columns = columns};
    for (int32_t c = comm_rank(test_comm()); c < WIDE; c += comm_size(test_comm()))
        columns[cells.column_count++] = c;
    int64_t entries = 0;
    ASSERT_OK(table_scan(data, &cells, add_entries, &entries));
    ASSERT_OK(comm_sum_host(test_comm(), &entries, 1));
    ck_assert_int_eq(entries, 2 * (int64_t)TALL);
    free(columns);
    free(text.bytes);
    table_free(data);
}
END_TEST

START_TEST(a_callers_csr_batch_stays_sparse) {
    static double values[ROWS * COLUMNS];
    static int32_t indices[ROWS * COLUMNS];
    int64_t starts[ROWS + 1] = {3}, count = 3; // as in a slice of a larger matrix
    for (int row = 0; row < ROWS; starts[++row] = count)
        for (int c = 0; c < COLUMNS; c++) {
            indices[count] = c;
            values[count] = cell_at(row, c) == 0 ? 1e-300 : cell_at(row, c);
            count += cell_at(row, c) != 0 || c == row;
        }
    const stave_batch array = {.values = values,
                               .rows = ROWS,
                               .columns = COLUMNS,
                               .type = STAVE_FLOAT64,
                               .row_starts = starts,
                               .column_indices = indices};
    table *data;
    ASSERT_OK(table_from_batch(test_comm(), &array, NULL, STAVE_WHOLE_TABLE, &data));
    check_passes(data, true);

    const int32_t columns[] = {1, 5, 11};
    audit seen = {&(selection){.columns = columns}, true, 0, 0};
    ASSERT_OK(check_batch(
        &seen, &(batch){.array = array, .rows = ROWS, .columns = 3, .pick_columns = columns}, 0));
    ck_assert_int_eq(seen.wrong, 0);
}
END_TEST

START_TEST(a_malformed_csr_batch_is_refused) {
    stave_batch array = {
        .values = (float[]){1, 2}, .rows = 1, .columns = 3, .row_starts = (int64_t[]){0, 2}};
    ASSERT_FAILS(batch_accept(test_device(), &array, &(sparse_copy){0}), STAVE_ERROR_USAGE,
                 "lacks its values or its column indices");
    static const int32_t bad[][2] = {{1, 1}, {2, 0}, {-1, 0}, {0, 3}};
    for (int i = 0; i < 4; i++) {
        array.column_indices = bad[i];
        ASSERT_FAILS(batch_accept(test_device(), &array, &(sparse_copy){0}), STAVE_ERROR_INPUT,
                     "indices must rise");
    }
    array.row_starts = (int64_t[]){2, 0};
    ASSERT_FAILS(batch_accept(test_device(), &array, &(sparse_copy){0}), STAVE_ERROR_INPUT,
                 "starts at 2 and ends at 0");
}
END_TEST

static const char *npy_of(const char *type, bool fortran, const char *shape, const void *cells,
                          int64_t bytes) {
    char header[128] = "\x93NUMPY\x01\x00\x76";
    const int length =
        snprintf(header + 10, 118, "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", type,
                 fortran ? "True" : "False", shape);
    memset(header + 10 + length, ' ', (size_t)(117 - length));
    header[127] = '\n';
    text_pool file = {0};
    ASSERT_OK(pool_append(&file, header, sizeof header));
    ASSERT_OK(pool_append(&file, cells, bytes));
    const char *path = test_path("t.npy");
    put_file_bytes(path, file.bytes, (size_t)file.size);
    free(file.bytes);
    return path;
}

START_TEST(npy_is_read_in_both_orders) {
    static double cells[ROWS * COLUMNS];
    for (int fortran = 0; fortran < 2; fortran++) {
        for (int i = 0; i < ROWS * COLUMNS; i++)
            cells[i] = fortran ? cell_at(i % ROWS, i / ROWS) : cell_at(i / COLUMNS, i % COLUMNS);
        table *data;
        ASSERT_OK(open_in_blocks(npy_of("<f8", fortran, "150, 12", cells, sizeof cells), NO_OPTIONS,
                                 64, &data));
        check_passes(data, false);
    }
}
END_TEST

static const char *npy_rows(const char *type, const char *shape, const char *cells, int64_t bytes) {
    return read_back(npy_of(type, false, shape, cells, bytes), WITH("label", "0"), 64);
}

START_TEST(npy_types_are_decoded_or_refused) {
    check_text(npy_rows("|u1", "2, 2", "\x01\xff\x00\x07", 4), "1: 255;0: 7;");
    check_text(npy_rows(">i2", "1, 2", "\x01\x00\xff\xfe", 4), "256: -2;");
    check_text(npy_rows("<f4", "1, 2", "\0\0\x80\x3f\0\0\x20\xc0", 8), "1: -2.5;");
    check_text(npy_rows("<f4", "1, 2", "\0\0\xc0\x7f\0\0\0\0", 8), "!row 0: the label is missing");
    check_text(npy_rows("<f4", "2, 2", "\0\0\0\0", 4), "!cut short");
    check_text(npy_rows("|O", "1, 1", "\0\0\0\0\0\0\0\0", 8), "!t.npy");
    check_text(npy_rows("|u1", "1, 1, 2", "\0\0", 2), "!dimension");
}
END_TEST

// The starts of the queries and then the margins, or else the failure's message.
static const char *extras_of(const char *path, const char *const *settings) {
    static char result[256];
    table *data;
    if (open_in_blocks(path, settings, 7, &data)) return status_message();
    text_pool text = {0};
    print_to(&text, "%d columns;",
             (int)data->columns / (data->layout == STAVE_OWN_COLUMNS ? comm_size(test_comm()) : 1));
    for (int64_t i = 0; data->meta.group_start && i <= data->meta.groups; i++)
        print_to(&text, " %d", (int)data->meta.group_start[i]);
    print_to(&text, ";");
    for (int64_t i = 0; i < data->rows * data->meta.margin_outputs; i++)
        print_to(&text, " %.10g", data->meta.margins[i]);
    (void)snprintf(result, sizeof result, "%s", text.bytes);
    free(text.bytes);
    table_free(data);
    return result;
}

START_TEST(queries_come_from_a_column_qid_or_a_file_of_sizes) {
    const char *const *group = WITH("group", "q"), *wanted = "1 columns; 0 3 4 5;";
    check_text(extras_of(file_of("t", "q,x\nb,1\nb,1\n\"b\",1\na,1\nab,1\n"), group), wanted);
    check_text(
        extras_of(file_of("t", "1 qid:9 0:1\n1 qid:9\n1 qid:9\n1 qid:2\n1 qid:3\n"), NO_OPTIONS),
        wanted);
    check_text(
        extras_of(npy_of("|u1", true, "5, 2", "\4\4\4\2\3\1\1\1\1\1", 10), WITH("group", "0")),
        wanted);
    check_text(extras_of(own_file("p", comm_rank(test_comm()) ? "x\n1\n1\n1\n1\n1\n"
                                                              : "q,x\n1,1\n1,1\n1,1\n2,1\n3,1\n"),
                         group),
               wanted);
    const char *path = file_of("five", "1 0:1\n1\n1\n1\n1\n");
    check_text(extras_of(path, NO_OPTIONS), "1 columns;;");
    file_of("five.query", "3\r\n1\r\n1\r\n");
    check_text(extras_of(path, NO_OPTIONS), wanted);
    check_text(extras_of(path, WITH("group-file", file_of("g", "size\n1\n4\n"))),
               "1 columns; 0 1 5;");

    check_text(extras_of(path, WITH("group-file", file_of("g", "1\n1\n1\n2\n2\n"))),
               "!add up to 7, but the table has 5 rows; give each query's size");
    check_text(extras_of(path, WITH("group-file", file_of("g", "2\n0\n3\n"))),
               "!g line 2: the size");
    check_text(extras_of(file_of("t", "q,x\n1,1\n2,1\n1,1\n"), group),
               "!line 4: query \"1\" comes again");
    check_text(extras_of(file_of("t", "q,x\n1,1\n,1\n"), group), "!line 3: the query is missing");
    check_text(extras_of(file_of("t", "1 qid:1 0:1\n1 0:1\n"), NO_OPTIONS),
               "!line 2: the row has no qid:");
    check_text(extras_of(path, WITH("group", "0", "group-file", "g")), "!not both");
}
END_TEST

START_TEST(margins_come_from_columns_or_a_file_with_all_their_digits) {
    const char *wanted = "1 columns;; 0.1234567891 3 -2 4";
    check_text(extras_of(file_of("t", "b,x,a\n-2,1,0.1234567891\n4,1,3\n"), WITH("margin", "a,b")),
               wanted);
    check_text(extras_of(npy_of("|u1", false, "2, 3", "\1\2\3\4\5\6", 6), WITH("margin", "2,0")),
               "1 columns;; 3 6 1 4");
    const char *path = file_of("two", "x\n1\n1\n");
    static const char *const headers[] = {"", "cat,dog\n", "0,1\n", "-1,1\n"};
    for (int i = 0; i < 4; i++) {
        char text[64];
        (void)snprintf(text, sizeof text, "%s0.1234567891,-2\n3,4\n", headers[i]);
        check_text(extras_of(path, WITH("margin-file", file_of("m", text))), wanted);
    }
    check_text(extras_of(path, WITH("margin-file", file_of("m", "1\n2\n3\n"))),
               "!has 3 rows of margins, but the table has 2");
    check_text(extras_of(file_of("t", "m,x\n1,1\ninf,1\n"), WITH("margin", "m")),
               "!line 3: the margin \"inf\" is infinite");
}
END_TEST

START_TEST(labels_and_weights_come_from_files_of_their_own) {
    table *data = open_text("x\n5\n6\n", WITH("label-file", file_of("y", "0\n1\n"), "weight-file",
                                              file_of("w", ",w\n0,2\n1,0.5\n")));
    check_text(rows_of(data), "0: 5;1: 6;");
    ck_assert(data->meta.weights[0] == 2 && data->meta.weights[1] == 0.5);
    table_free(data);
    check_text(read_back(test_path("t.csv"), WITH("label-file", file_of("y", "0\n")), 64),
               "!has 1 labels, but the table has 2 rows");
}
END_TEST

START_TEST(one_rank_sets_queries_and_margins_for_all) {
    table *data = open_text("x\n5\n6\n7\n", NO_OPTIONS);
    const bool last = comm_rank(test_comm()) == comm_size(test_comm()) - 1;
    ASSERT_OK(table_set_groups(data, last ? (int64_t[]){1, 2} : NULL, 2));
    ck_assert(data->meta.groups == 2 && data->meta.group_start[1] == 1 &&
              data->meta.group_start[2] == 3);
    ASSERT_OK(table_set_margins(data, last ? (double[]){1, 2, 3, 4, 5, 6} : NULL, 3, 2));
    ck_assert_int_eq(data->meta.margin_outputs, 2);
    const double by_output[] = {1, 3, 5, 2, 4, 6};
    for (int i = 0; i < 6; i++) ck_assert_double_eq(data->meta.margins[i], by_output[i]);
    ASSERT_FAILS(table_set_groups(data, (int64_t[]){1, 1}, 2), STAVE_ERROR_INPUT, "add up to 2");
    ASSERT_FAILS(table_set_margins(data, (double[]){1, NAN, 3}, 3, 1), STAVE_ERROR_INPUT,
                 "row 1: the margin");
    if (comm_size(test_comm()) > 1)
        ASSERT_FAILS(table_set_groups(data, (int64_t[]){last ? 1 : 2, last ? 2 : 1}, 2),
                     STAVE_ERROR_INPUT, "the query differs");
    table_free(data);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, libsvm_stays_sparse_and_csv_gives_the_same_cells);
    tcase_add_test(tests, libsvm_is_read_with_comments_and_refused_with_the_line);
    tcase_add_test(tests, a_million_sparse_columns_cost_only_their_entries);
    tcase_add_test(tests, a_callers_csr_batch_stays_sparse);
    tcase_add_test(tests, a_malformed_csr_batch_is_refused);
    tcase_add_test(tests, npy_is_read_in_both_orders);
    tcase_add_test(tests, npy_types_are_decoded_or_refused);
    tcase_add_test(tests, queries_come_from_a_column_qid_or_a_file_of_sizes);
    tcase_add_test(tests, margins_come_from_columns_or_a_file_with_all_their_digits);
    tcase_add_test(tests, labels_and_weights_come_from_files_of_their_own);
    tcase_add_test(tests, one_rank_sets_queries_and_margins_for_all);
}
