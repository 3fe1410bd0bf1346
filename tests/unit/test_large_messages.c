// Collectives of more bytes than an int can count.
// Ranks: 2
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"

static const int64_t TILE = 1 << 24, TAIL = 4096, HEAD = INT64_C(1) << 31;

// HEAD + TAIL bytes that take little memory: the head is one tile, mapped over and over.
static uint8_t *map_large(void) {
    const int access = PROT_READ | PROT_WRITE, tile = memfd_create("tile", 0);
    ck_assert_int_eq(ftruncate(tile, TILE), 0);
    uint8_t *bytes =
        mmap(NULL, HEAD + TAIL, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert(bytes != MAP_FAILED);
    for (int64_t at = 0; at < HEAD; at += TILE)
        ck_assert(mmap(bytes + at, TILE, access, MAP_SHARED | MAP_FIXED | MAP_POPULATE, tile, 0) !=
                  MAP_FAILED);
    close(tile);
    return bytes;
}

static comm *open_on_cpu(void) {
    stave_options options;
    options_init(&options);
    options.device = WANT_CPU;
    comm *ranks;
    ASSERT_OK(comm_open(&options, &ranks));
    return ranks;
}

START_TEST(the_last_bytes_of_over_two_gibibytes_arrive) {
    comm *ranks = open_on_cpu();
    const int rank = comm_rank(ranks), last = comm_size(ranks) - 1;
    uint8_t *bytes = map_large(), *end = bytes + HEAD + TAIL - 1;
    *end = (uint8_t)(10 + rank);
    ASSERT_OK(comm_broadcast(ranks, bytes, HEAD + TAIL, last));
    ck_assert_int_eq(*end, 10 + last);

    int64_t send_bytes[2] = {0}, receive_bytes[2] = {0};
    if (rank == 0) send_bytes[last] = HEAD + TAIL;
    if (rank == last) receive_bytes[0] = HEAD + TAIL;
    *end = (uint8_t)(20 + rank);
    ASSERT_OK(comm_exchange(ranks, bytes, send_bytes, bytes, receive_bytes));
    ck_assert_int_eq(*end, 20);
    munmap(bytes, HEAD + TAIL);
    comm_close(ranks);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_last_bytes_of_over_two_gibibytes_arrive);
}
