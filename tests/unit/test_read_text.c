// Delimited text as people save it is read right, or refused with the cause and the place.
// Ranks: 3
#include <zlib.h>

#include "base/random.h"
#include "read_back.h"

#define Y "label", "y"
#define CLEAN "1: 1.5 -2;0: _ 30;"

START_TEST(saved_forms_of_one_table_give_the_same_rows) {
    static const reading cases[] = {
        {"y,a,b\n1,1.5,-2\n0,,30\n", {Y}, CLEAN},
        {"y,a,b\n1,1.5,-2\n0,,30", {Y}, CLEAN},
        {"1,1.5,-2\n0,NA,30\n", {"label", "0"}, CLEAN},
        {"\xef\xbb\xbfy,a,b\r\n1,1.5,-2\r\n0,NaN,30\r\n", {Y}, CLEAN},
        {"y,a,b\r1,1.5,-2\r0,null,30\r", {Y}, CLEAN},
        {"y\ta\tb\n1\t1.5\t-2\n0\t?\t30\n", {Y}, CLEAN},
        {"y;a;b\n1;1,5;-2\n0;;30\n", {Y}, CLEAN},
        {"sep=|\ny|a|b\n1|15e-1|\xe2\x88\x92"
         "2\n0|#N/A|+3E1\n",
         {Y},
         CLEAN},
        {"  y   a   b\n  1 1.5  -2\n  0  NA  30\n", {Y}, CLEAN},
        {"y , a , b \n 1 , 1.5 ,-2 \n0, ,30\xc2\xa0\n", {Y}, CLEAN},
        {"\"y\",\"a\nb\",\"b,\"\"c\"\"\"\n\"1\",\"1.5\",\"-2\"\n\"0\",\"\",\"30\"\n", {Y}, CLEAN},
        {"y,a,b\n1,\"1,5\",-2\n0,,30\n", {Y}, CLEAN},
        {"\ny,a,b\n\n1,1.5,-2\n,,\n0,,30\n\n\n", {Y}, CLEAN},
        {"Sales by region\nExported today,,\n\ny,a,b\n1,1.5,-2\n0,,30\n", {Y}, CLEAN},
        {"2024,,\ny,a,b\n1,1.5,-2\n0,,30\n", {Y}, CLEAN},
        {"2024\nSales\ny,a,b\n1,1.5,-2\n0,,30\n", {"label", "0"}, CLEAN},
        {"Sales,,,Page 1\ny,a,b,id\n1,1.5,-2,k\n0,,30,m\n", {Y, "ignore", "id"}, CLEAN},
        {"1,,\n0,NA,NA\n1,2,3\n", {"label", "0"}, "1: _ _;0: _ _;1: 2 3;"},
        {"# made by hand\n# y a b\n1 1.5 -2\n0 nan 30\n", {Y}, CLEAN},
        {",y,a,b\n0,1,1.5,-2\n1,0,,30\n", {Y}, CLEAN},
        {",Unnamed: 0.1,Unnamed: 0,y,a,b\n0,0,0,1,1.5,-2\n1,1,1,0,,30\n", {Y}, CLEAN},
        {"# made by hand\n#1,1,1.5,-2\n#2,0,,30\n", {"label", "1", "ignore", "0"}, CLEAN},
        {"#N/A,1\n#N/A,2\n3,4\n5,6\n", {"label", "1"}, "1: _;2: _;4: 3;6: 5;"},
        {"#9,9,9\n#8,8,8\ny,a,b\n1,1.5,-2\n0,,30\n", {Y}, CLEAN},
        {"y,a,b,\n1,1.5,-2,\n0,,30,\n", {Y}, CLEAN},
        {"1,1.5,-2,\n0,,30,\n", {"label", "0"}, CLEAN},
        {"a,note,y,b\n1.5,\"x,\n\"\"y\",1,-2\n,5\" pipe,0,30\n", {Y, "ignore", "note"}, CLEAN},
        {"y,a,b\n1,1.5,-2\n0,-999.0,30\n", {Y, "missing", "none,-999"}, CLEAN},
        {"y:a:b\n1:1.5:-2\n0::30\n", {Y, "separator", ":"}, CLEAN},
        {"7,8,9\n1,1.5,-2\n0,,30\n", {"label", "0", "header", "yes"}, CLEAN},
    };
    CHECK_READINGS(cases);
}
END_TEST

START_TEST(extremes_saturate_and_truth_values_are_numbers) {
    static const reading cases[] = {
        {"y,a,b\n1,inf,-1e39\n0,TRUE,false\n", {Y}, "1: 3.40282e+38 -3.40282e+38;0: 1 0;"},
        {"y,a\n\"b \"\"c\"\"\",1\n a ,2\n7,3\n", {Y}, "b \"c\": 1;a: 2;7: 3;"},
    };
    CHECK_READINGS(cases);
}
END_TEST

START_TEST(faults_are_named_with_their_line_and_column) {
    static const reading cases[] = {
        {"y,a,b\n1,2,3\n\n4,5\n6,7,8\n",
         {Y},
         "!t.csv line 4: the row has 2 cells, but the header has 3"},
        {"y,a,b\n1,2,3\n4,5,6,7\n1,2,3\n1,2,3\n", {Y}, "!line 3: the row has 4 cells"},
        {"y,n,b\r\n1,\"x\r\ny\",3\r\n4,z,5\r\n6,z,1.2.3\r\n",
         {Y},
         "!line 5, column 2 \"b\": \"1.2.3\""},
        {"y,a\n1,2\n3,\"4\n5,6\n", {Y}, "!line 3: a quote is opened and never closed"},
        {"y,a\n1,2\n1,2\n3,\"4\n5,\"6\n",
         {Y},
         "!line 4: a quote is opened, and closed in the middle"},
        {"y,a\n1,2\nNaN,3\n", {Y}, "!line 3: the label is missing"},
        {"y,w,a\n1,1,2\n1,-1,3\n", {Y, "weight", "w"}, "!line 3: the weight \"-1\" is negative"},
        {"y;a\n1;1,234\n0;2,500\n", {Y}, "!line 2, column 1 \"a\": \"1,234\" is ambiguous"},
        {"y;a\n1;1,5\n0;2.500\n", {Y}, "!line 3, column 1 \"a\": \"2.500\" is ambiguous"},
        {"y,a\n1,2\n0,NA\n1,3\n",
         {Y, "missing", "-"},
         "!line 3, column 1 \"a\": \"NA\" is not a number"},
        {"1,oops,3\n1,2,3\n1,2,3\n", {"label", "0"}, "!pass --header yes or --header no"},
        {"price,a\n1,2\n", {"label", "prize"}, "!did you mean \"price\"?"},
        {"y,a\n1,2\n", {"label", "2"}, "!there is no column 2"},
        {"y,caf\xe9\n1,2\n", {Y}, "!is not UTF-8"},
        {"\xff\xfey", {Y}, "!is UTF-16 text"},
        {"y,a\n", {Y}, "!has no rows"},
        {"", {Y}, "!is empty"},
    };
    CHECK_READINGS(cases);
}
END_TEST

START_TEST(gzip_is_read_and_refused_if_cut_short) {
    const char *path = test_path("t.gz");
    gzFile file = gzopen(path, "wb");
    gzputs(file, "y,a,b\n1,1.5,-2\n0,,30\n");
    ck_assert_int_eq(gzclose(file), Z_OK);
    check_text(read_back(path, WITH(Y), 5), CLEAN);
    put_file_bytes(path, file_text(path), 30);
    check_text(read_back(path, WITH(Y), 5), "!the gzip data is cut short");
}
END_TEST

START_TEST(a_file_that_changes_between_passes_is_refused) {
    table *data = open_text("y,a\n1,2\n3,4\n", WITH(Y));
    FILE *file = fopen(test_path("t.csv"), "a");
    ck_assert_int_ge(fputs("5,6\n", file), 0);
    ck_assert_int_eq(fclose(file), 0);
    check_text(rows_of(data), "!changed while it was being read");
    table_free(data);
}
END_TEST

// Quoted cells hold separators, quotes and line breaks wherever a block may be cut.
START_TEST(no_block_size_changes_a_table_of_awkward_quotes) {
    static const char *const pieces[][2] = {{"a", "a"},   {",", ","},       {"\"\"", "\""},
                                            {"\n", "\n"}, {"\r\n", "\r\n"}, {"1,2\n", "1,2\n"}};
    text_pool text = {0}, wanted = {0};
    print_to(&text, "y,word,x\n");
    for (int row = 0; row < 40; row++) {
        print_to(&text, "%d,\"w", row);
        print_to(&wanted, "%d: <w", row);
        for (int i = 0; i < row % 5; i++) {
            const char *const *piece = pieces[random_draw(7, (uint64_t)row * 8 + i) % 6];
            print_to(&text, "%s", piece[0]);
            print_to(&wanted, "%s", piece[1]);
        }
        print_to(&text, "w\",%d%s", -row - 1, row % 3 ? "\n" : "\r\n");
        print_to(&wanted, "w> %d;", -row - 1);
    }
    const char *path = file_of("t.csv", text.bytes);
    for (int64_t block = 2; block < 200; block += 1 + block / 2)
        check_text(read_back(path, WITH(Y), block), wanted.bytes);
    free(text.bytes);
    free(wanted.bytes);
}
END_TEST

static int64_t bytes_read_so_far(void) {
    const char *count = strstr(file_text("/proc/self/io"), "rchar: ");
    ck_assert_ptr_nonnull(count);
    return strtoll(count + strlen("rchar: "), NULL, 10);
}

static stave_status count_cells_seen(void *context, const batch *view, int64_t first) {
    *(int64_t *)context += view->rows * view->columns;
    return STAVE_OK;
}

START_TEST(a_rank_reads_only_its_share_of_a_file_in_a_pass) {
    text_pool text = {0};
    for (int row = 0; row < 60000; row++) print_to(&text, "%d,%d,%d\n", row + 1, row % 7, row % 11);
    table *data;
    ASSERT_OK(open_in_blocks(file_of("t.csv", text.bytes), NO_OPTIONS, 4096, &data));
    const int32_t column = comm_rank(test_comm()) % 3;
    int64_t cells = 0;
    const int64_t before = bytes_read_so_far();
    ASSERT_OK(table_scan(data, &(selection){.columns = &column, .column_count = 1},
                         count_cells_seen, &cells));
    ck_assert_int_lt(bytes_read_so_far() - before, text.size * 13 / 10 / comm_size(test_comm()));
    ck_assert_int_eq(cells, 60000);
    table_free(data);
    free(text.bytes);
}
END_TEST

START_TEST(files_of_one_rank_each_share_the_label_and_must_agree) {
    const int rank = comm_rank(test_comm()), last = comm_size(test_comm()) - 1;
    const char *path =
        own_file("p", rank == last ? "id,y,a\nk,1,2\nm,0,3\n" : "b\tid\n2\tk\n3\tm\n");
    check_text(read_back(path, WITH(Y, "id", "id"), 5), "1: 2;0: 3;");
    if (!last) return;
    own_file("p", rank == 1 ? "id,y,a\nm,1,2\nk,0,3\n" : "id,y,b\nk,1,2\nm,0,3\n");
    check_text(read_back(path, WITH(Y, "id", "id"), 5), "!p-1 line 3: the label differs");
    // Rows in another order are joined, and one that a file lacks is dropped.
    own_file("p", rank ? "id,a\nz,9\nm,3\nk,2\n" : "id,y,b\nk,1,2\nq,1,7\nm,0,3\n");
    check_text(read_back(path, WITH(Y, "id", "id"), 5), "1: 2;0: 3;");
    check_text(read_back(path, WITH(Y, "id", "id", "unmatched", "error"), 5), "!\"q\" at ");
    own_file("p", rank == 1 ? "y,a\n1,2\n1,3\n" : "y,b\n1,2\n0,3\n");
    check_text(read_back(path, WITH(Y), 5), "!p-1 line 3: the label differs from rank 0's");
    own_file("p", rank == 1 ? "a\n2\nx\n3\n" : "y,b\n1,2\n0,3\n0,4\n");
    check_text(read_back(path, WITH(Y), 5), "!p-1 line 3, column 0 \"a\": \"x\"");
    check_text(read_back(path, WITH(Y), 5), "!rank 1");
    own_file("p", "1,5\n0,6\n"); // a nameless copy of the label is no feature
    check_text(read_back(path, WITH("label", "0"), 5), "1: 5;0: 6;");
}
END_TEST

// The table's columns for a model's "a" and "b", which were fields 1 and 2 of three.
static const char *matched(const char *text, bool named) {
    static char result[MESSAGE_BYTES];
    table *data = open_text(text, NO_OPTIONS);
    int32_t found[2];
    const model_columns model = {
        2, named ? (char *[]){"a", "b"} : NULL, NULL, (bool[]){true, true}, (int64_t[]){0}, 1};
    if (table_match_columns(data, &model, found))
        (void)snprintf(result, sizeof result, "%s", status_message());
    else
        (void)snprintf(result, sizeof result, "%d %d", found[0], found[1]);
    table_free(data);
    return result;
}

START_TEST(a_models_columns_are_found_by_name_or_else_by_position) {
    check_text(matched("b,note,a\n5,x,7\n", true), "2 0");
    check_text(matched("b,c\n5,7\n", true), "!no feature column \"a\"");
    check_text(matched("5,7\n", true), "0 1");
    check_text(matched("1,5,7\n", false), "1 2");
    check_text(matched("1,5,7,9\n", false), "!has 4 columns, but the model needs 2, or 3");
    check_text(matched("red,big\nblue,small\n", false), "!may be a header or a row of words");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, saved_forms_of_one_table_give_the_same_rows);
    tcase_add_test(tests, extremes_saturate_and_truth_values_are_numbers);
    tcase_add_test(tests, faults_are_named_with_their_line_and_column);
    tcase_add_test(tests, gzip_is_read_and_refused_if_cut_short);
    tcase_add_test(tests, a_file_that_changes_between_passes_is_refused);
    tcase_add_test(tests, no_block_size_changes_a_table_of_awkward_quotes);
    tcase_add_test(tests, a_rank_reads_only_its_share_of_a_file_in_a_pass);
    tcase_add_test(tests, files_of_one_rank_each_share_the_label_and_must_agree);
    tcase_add_test(tests, a_models_columns_are_found_by_name_or_else_by_position);
}
