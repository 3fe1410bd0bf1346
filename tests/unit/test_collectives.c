// The collectives, their accounts, and agreement on a failure.
// Ranks: 2 3 5
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"
#include "harness.h"

// More than the library sends at once, and not a multiple of it.
enum { MANY_WORDS = 600011, MANY_BYTES = 4500007, MOST_RANKS = 8 };

static int my_rank(void) {
    return comm_rank(test_comm());
}

static int all_ranks(void) {
    return comm_size(test_comm());
}

static uint8_t pattern(int key, int64_t index) {
    return (uint8_t)random_draw(key, index);
}

static void fill(uint8_t *bytes, int64_t count, int key) {
    for (int64_t i = 0; i < count; i++) bytes[i] = pattern(key, i);
}

static bool holds(const uint8_t *bytes, int64_t count, int key) {
    for (int64_t i = 0; i < count; i++)
        if (bytes[i] != pattern(key, i)) return false;
    return true;
}

static const int64_t word_counts[] = {0, 1, 1000, MANY_WORDS};

START_TEST(device_sums_wrap_and_follow_the_order_of_the_queue) {
    const int64_t count = word_counts[_i];
    const size_t bytes = count * sizeof(uint64_t);
    device *dev = test_device();
    uint64_t *host, *words, *copy;
    ASSERT_OK(PINNED_ALLOCATE(dev, &host, host, count));
    ASSERT_OK(DEVICE_ALLOCATE(dev, &host, words, count));
    ASSERT_OK(DEVICE_ALLOCATE(dev, &host, copy, count));
    for (int64_t i = 0; i < count; i++) host[i] = random_draw(my_rank(), i);
    comm_begin_sum(test_comm(), words, count);
    device_copy(dev, words, host, bytes);
    ASSERT_OK(comm_finish_sum(test_comm(), TRAFFIC_BITS));
    comm_begin_sum(test_comm(), copy, count);
    device_copy(dev, copy, words, bytes);
    device_zero(dev, words, bytes);
    ASSERT_OK(comm_finish_sum(test_comm(), TRAFFIC_BITS));
    device_copy(dev, host, copy, bytes);
    ASSERT_OK(comm_wait(test_comm()));
    const int size = all_ranks();
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t sum = 0;
        for (int rank = 0; rank < size; rank++) sum += random_draw(rank, i);
        wrong += host[i] != sum * size;
    }
    ck_assert_int_eq(wrong, 0);
    device_release(dev, &host);
}
END_TEST

START_TEST(host_reductions_are_signed_and_64_bits_wide) {
    const int64_t big = INT64_C(1) << 40, size = all_ranks(), mine = my_rank() * big - 1;
    int64_t sums[] = {mine, -1}, least[] = {mine, -mine}, most[] = {mine, -mine};
    ASSERT_OK(comm_sum_host(test_comm(), sums, 2));
    ASSERT_OK(comm_min_host(test_comm(), least, 2));
    ASSERT_OK(comm_max_host(test_comm(), most, 2));
    ck_assert_int_eq(sums[0], size * (size - 1) / 2 * big - size);
    ck_assert_int_eq(sums[1], -size);
    ck_assert_int_eq(least[0], -1);
    ck_assert_int_eq(least[1], 1 - (size - 1) * big);
    ck_assert_int_eq(most[0], (size - 1) * big - 1);
    ck_assert_int_eq(most[1], 1);
}
END_TEST

START_TEST(a_broadcast_comes_from_its_root) {
    const int root = all_ranks() - 1;
    uint8_t *bytes;
    ASSERT_OK(ALLOCATE(bytes, MANY_BYTES));
    fill(bytes, MANY_BYTES, my_rank());
    ASSERT_OK(comm_broadcast(test_comm(), bytes, MANY_BYTES, root));
    ASSERT_OK(comm_broadcast(test_comm(), NULL, 0, 0));
    ck_assert(holds(bytes, MANY_BYTES, root));
    free(bytes);
}
END_TEST

START_TEST(a_gather_is_in_rank_order) {
    const int64_t bytes = MANY_BYTES / 2;
    uint8_t *mine, *all;
    ASSERT_OK(ALLOCATE(mine, bytes));
    ASSERT_OK(ALLOCATE(all, bytes * all_ranks()));
    fill(mine, bytes, my_rank());
    ASSERT_OK(comm_allgather(test_comm(), mine, bytes, all));
    for (int rank = 0; rank < all_ranks(); rank++)
        ck_assert(holds(all + rank * bytes, bytes, rank));
    free(mine);
    free(all);
}
END_TEST

static int64_t uneven_size(int key) {
    static const int64_t sizes[] = {5, MANY_BYTES, 0, 70001, 1, 0, 333};
    return sizes[key % 7];
}

START_TEST(a_sized_gather_takes_pieces_that_are_large_small_or_empty) {
    const int64_t bytes = uneven_size(my_rank());
    int64_t sizes[MOST_RANKS], at = 0;
    uint8_t *mine;
    void *all, *again;
    ASSERT_OK(ALLOCATE(mine, bytes));
    fill(mine, bytes, my_rank());
    ASSERT_OK(comm_allgather_sized(test_comm(), bytes ? mine : NULL, bytes, &all, sizes));
    ASSERT_OK(comm_allgather_sized(test_comm(), mine, bytes, &again, NULL));
    for (int rank = 0; rank < all_ranks(); at += sizes[rank++]) {
        ck_assert_int_eq(sizes[rank], uneven_size(rank));
        ck_assert(holds((uint8_t *)all + at, sizes[rank], rank));
    }
    ck_assert_int_eq(memcmp(all, again, at), 0);
    free(mine);
    free(all);
    free(again);
}
END_TEST

START_TEST(an_exchange_gives_each_rank_its_piece_from_every_rank) {
    int64_t send_bytes[MOST_RANKS] = {0}, receive_bytes[MOST_RANKS] = {0};
    uint8_t *send, *receive;
    ASSERT_OK(ALLOCATE(send, INT64_C(2) * MANY_BYTES));
    ASSERT_OK(ALLOCATE(receive, INT64_C(2) * MANY_BYTES));
    int64_t at = 0;
    for (int rank = 0; rank < all_ranks(); at += send_bytes[rank++]) {
        send_bytes[rank] = uneven_size(my_rank() * 10 + rank);
        receive_bytes[rank] = uneven_size(rank * 10 + my_rank());
        fill(send + at, send_bytes[rank], my_rank() * 10 + rank);
    }
    ASSERT_OK(comm_exchange(test_comm(), send, send_bytes, receive, receive_bytes));
    at = 0;
    for (int rank = 0; rank < all_ranks(); at += receive_bytes[rank++])
        ck_assert(holds(receive + at, receive_bytes[rank], rank * 10 + my_rank()));
    free(send);
    free(receive);
}
END_TEST

START_TEST(a_sum_sends_nothing_that_was_in_its_words_before) {
    comm *ranks = test_comm();
    device *dev = test_device();
    uint64_t host[] = {11, 22}, *words;
    ASSERT_OK(DEVICE_UPLOAD(dev, &words, words, host, 2));
    comm_begin_sum(ranks, words, 2);
    device_copy(dev, words, host, sizeof *host); // the second word is left unwritten
    ASSERT_OK(comm_finish_sum(ranks, TRAFFIC_SPLITS));
    ASSERT_OK(comm_wait(ranks));
    device_copy(dev, host, words, sizeof host);
    ASSERT_OK(device_wait(dev));
    ck_assert_uint_eq(host[0], 11 * (uint64_t)all_ranks());
    ck_assert_uint_eq(host[1], all_ranks() > 1 ? 0 : 22);
    device_release(dev, &words);
}
END_TEST

START_TEST(traffic_is_counted_by_kind_and_is_zero_on_one_rank) {
    comm *ranks = test_comm();
    traffic before[TRAFFIC_KINDS];
    for (int kind = 0; kind < TRAFFIC_KINDS; kind++) before[kind] = comm_traffic(ranks, kind);
    uint64_t *words;
    int64_t value = 1;
    ASSERT_OK(DEVICE_ALLOCATE(test_device(), &words, words, 10));
    device_zero(test_device(), words, 10 * sizeof *words);
    comm_begin_sum(ranks, words, 3);
    ASSERT_OK(comm_finish_sum(ranks, TRAFFIC_SPLITS));
    comm_begin_sum(ranks, words, 10);
    ASSERT_OK(comm_finish_sum(ranks, TRAFFIC_BITS));
    ASSERT_OK(comm_broadcast_device(ranks, words, 2, 0, TRAFFIC_GRADIENTS));
    ASSERT_OK(comm_wait(ranks));
    ASSERT_OK(comm_sum_host(ranks, &value, 1));
    const int64_t bytes[] = {
        [TRAFFIC_SETUP] = 8, [TRAFFIC_SPLITS] = 24, [TRAFFIC_BITS] = 80, [TRAFFIC_GRADIENTS] = 16};
    for (int kind = 0; kind < TRAFFIC_KINDS; kind++) {
        const traffic after = comm_traffic(ranks, kind);
        ck_assert_int_eq(after.calls, all_ranks() > 1 ? before[kind].calls + 1 : 0);
        ck_assert_int_eq(after.bytes, all_ranks() > 1 ? before[kind].bytes + bytes[kind] : 0);
    }
    device_release(test_device(), &words);
}
END_TEST

static int64_t ranks_that_show_the_failure(void) {
    int64_t count = comm_shows_failure();
    ASSERT_OK(comm_sum_host(test_comm(), &count, 1));
    return count;
}

START_TEST(agreement_gives_all_ranks_the_lowest_ranks_failure) {
    const int first = all_ranks() / 2;
    ASSERT_OK(comm_agree(test_comm(), STAVE_OK));
    stave_status status = STAVE_OK;
    if (my_rank() == first) status = FAIL(STAVE_ERROR_IO, "no such file");
    if (my_rank() > first) status = FAIL(STAVE_ERROR_INPUT, "a short row");
    ck_assert_int_eq(comm_announce(test_comm(), comm_agree(test_comm(), status)), STAVE_ERROR_IO);
    char wanted[32] = "no such file";
    if (all_ranks() > 1) (void)snprintf(wanted, sizeof wanted, "rank %d: no such file", first);
    ck_assert_str_eq(status_message(), wanted);
    ck_assert_int_eq(ranks_that_show_the_failure(), 1);
}
END_TEST

START_TEST(a_failure_that_all_ranks_bring_names_no_rank) {
    const stave_status status = FAIL(STAVE_ERROR_USAGE, "no label");
    ck_assert_int_eq(comm_agree(test_comm(), status), STAVE_ERROR_USAGE);
    ck_assert_str_eq(status_message(), "no label");
    ck_assert_int_eq(ranks_that_show_the_failure(), 1);
}
END_TEST

START_TEST(every_rank_is_described_and_the_transport_is_the_one_asked_for) {
    for (int rank = 0; rank < all_ranks(); rank++) {
        const rank_description *description = comm_describe(test_comm(), rank);
        ck_assert_int_eq(description->kind, test_device_kind());
        ck_assert_str_eq(description->device, test_device()->name);
        ck_assert_int_gt(description->threads, 0);
        ck_assert_str_ne(description->host, "");
    }
    const char *several = test_options().comm == WANT_NCCL ? "nccl" : "mpi";
    ck_assert_str_eq(comm_transport(test_comm()), all_ranks() > 1 ? several : "none");
    if (test_device_kind() == DEVICE_CPU) ck_assert_int_eq(test_device()->sharers, all_ranks());
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, device_sums_wrap_and_follow_the_order_of_the_queue, 0, 4);
    tcase_add_test(tests, a_sum_sends_nothing_that_was_in_its_words_before);
    tcase_add_test(tests, host_reductions_are_signed_and_64_bits_wide);
    tcase_add_test(tests, a_broadcast_comes_from_its_root);
    tcase_add_test(tests, a_gather_is_in_rank_order);
    tcase_add_test(tests, a_sized_gather_takes_pieces_that_are_large_small_or_empty);
    tcase_add_test(tests, an_exchange_gives_each_rank_its_piece_from_every_rank);
    tcase_add_test(tests, traffic_is_counted_by_kind_and_is_zero_on_one_rank);
    tcase_add_test(tests, agreement_gives_all_ranks_the_lowest_ranks_failure);
    tcase_add_test(tests, a_failure_that_all_ranks_bring_names_no_rank);
    tcase_add_test(tests, every_rank_is_described_and_the_transport_is_the_one_asked_for);
}
