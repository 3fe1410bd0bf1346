// The choice of cards, threads and transport, on described machines.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comm/topology.h"
#include "harness.h"

enum { MOST_RANKS = 1024, NODE_CPUS = 16 };

static site sites[MOST_RANKS];
static placement places[MOST_RANKS];
static transport_kind transport;
static int size;

static void clear(void) {
    size = 0;
}

static void bind_to(site *where, int first, int count) {
    CPU_ZERO(&where->cpus);
    for (int cpu = first; cpu < first + count; cpu++) CPU_SET(cpu, &where->cpus);
    where->one_core = count == 1;
}

// Adds an unbound rank. `cards` has a letter for each card of that node that the rank sees.
static site *add_rank(int node, const char *cards) {
    site *added = &sites[size++];
    *added = (site){.gpus = (int)strlen(cards), .node_cpus = NODE_CPUS, .no_gpu = "no driver"};
    (void)snprintf(added->host, sizeof added->host, "node%d", node);
    for (int i = 0; i < added->gpus; i++) {
        added->identities[i].uuid[0] = (uint8_t)node;
        added->identities[i].uuid[GPU_UUID_BYTES - 1] = (uint8_t)cards[i];
        added->identities[i].pci_bus = (uint8_t)cards[i];
    }
    bind_to(added, 0, NODE_CPUS);
    return added;
}

static void add_ranks(int count, int node, const char *cards) {
    for (int i = 0; i < count; i++) add_rank(node, cards);
}

static stave_status choose(transport_option wish) {
    for (int rank = 0; rank < size; rank++) sites[rank].transport = wish;
    TRY(topology_place(sites, size, places));
    return topology_transport(sites, places, size, &transport);
}

// `cards` has each rank's letter, or '-' for the CPU.
static void assert_choice(const char *cards, transport_kind wanted) {
    ASSERT_OK(choose(WANT_ANY_TRANSPORT));
    unsigned char got[MOST_RANKS + 1] = "";
    for (int rank = 0; rank < size; rank++)
        got[rank] = places[rank].kind == DEVICE_CPU
                        ? '-'
                        : sites[rank].identities[places[rank].ordinal].uuid[GPU_UUID_BYTES - 1];
    ck_assert_str_eq((char *)got, cards);
    ck_assert_int_eq(transport, wanted);
}

START_TEST(ranks_that_see_all_eight_cards_take_one_each) {
    add_ranks(8, 0, "ABCDEFGH");
    assert_choice("ABCDEFGH", TRANSPORT_NCCL);
    ASSERT_OK(choose(WANT_MPI));
    ck_assert_int_eq(transport, TRANSPORT_MPI);
}
END_TEST

START_TEST(slurm_tasks_that_each_see_one_card_as_ordinal_0_use_nccl) {
    add_rank(0, "A");
    add_rank(0, "B");
    add_rank(0, "C");
    assert_choice("ABC", TRANSPORT_NCCL);
    for (int rank = 0; rank < size; rank++) ck_assert_int_eq(places[rank].ordinal, 0);
}
END_TEST

START_TEST(cards_seen_in_different_orders_are_not_taken_twice) {
    add_rank(0, "CAB");
    add_rank(0, "BCA"); // its place on the node would give it C too
    add_rank(0, "CBA");
    assert_choice("CBA", TRANSPORT_NCCL);
}
END_TEST

START_TEST(a_rank_keeps_the_only_card_that_it_sees) {
    add_rank(0, "AB");
    add_rank(0, "A");
    assert_choice("BA", TRANSPORT_NCCL);
}
END_TEST

START_TEST(more_ranks_than_cards_share_them_evenly_over_mpi) {
    add_ranks(5, 0, "AB");
    assert_choice("ABABA", TRANSPORT_MPI);
    ck_assert_int_eq(places[0].sharers, 3);
    ck_assert_int_eq(places[1].sharers, 2);
}
END_TEST

START_TEST(a_rank_takes_a_card_by_its_place_on_its_own_node) {
    for (int rank = 0; rank < 6; rank++) add_rank(rank % 2, "ABCD");
    assert_choice("AABBCC", TRANSPORT_NCCL);
}
END_TEST

START_TEST(a_thousand_ranks_each_get_a_card_and_their_share_of_a_node) {
    for (int node = 0; node < MOST_RANKS / 8; node++) add_ranks(8, node, "ABCDEFGH");
    ASSERT_OK(choose(WANT_ANY_TRANSPORT));
    ck_assert_int_eq(transport, TRANSPORT_NCCL);
    for (int rank = 0; rank < size; rank++)
        ck_assert(places[rank].ordinal == rank % 8 && places[rank].threads == NODE_CPUS / 8);
}
END_TEST

START_TEST(cpu_ranks_among_gpu_ranks_take_no_card_and_rule_out_nccl) {
    add_rank(0, "AB")->device = WANT_CPU;
    add_ranks(2, 0, "AB");
    add_rank(1, "");
    assert_choice("-AB-", TRANSPORT_MPI);
    ASSERT_FAILS(choose(WANT_NCCL), STAVE_ERROR_USAGE, "rank 0's device is cpu");
}
END_TEST

START_TEST(without_gpus_ranks_share_their_nodes_memory) {
    add_ranks(3, 0, "");
    add_rank(1, "");
    assert_choice("----", TRANSPORT_MPI);
    ck_assert_int_eq(places[0].sharers, 3);
    ck_assert_int_eq(places[3].sharers, 1);
}
END_TEST

START_TEST(a_lone_rank_has_no_transport) {
    add_rank(0, "BA");
    assert_choice("B", TRANSPORT_NONE);
}
END_TEST

START_TEST(neither_cuda_nor_nccl_falls_back) {
    add_rank(0, "A");
    site *bare = add_rank(1, "");
    ASSERT_FAILS(choose(WANT_NCCL), STAVE_ERROR_DEVICE,
                 "comm is nccl, but rank 1 on node1 has no GPU: no driver");
    bare->device = WANT_CUDA;
    ASSERT_FAILS(choose(WANT_MPI), STAVE_ERROR_DEVICE,
                 "device is cuda, but rank 1 on node1 has no GPU: no driver");
}
END_TEST

START_TEST(nccl_on_a_shared_card_needs_different_host_ids) {
    add_ranks(3, 0, "A");
    ASSERT_FAILS(choose(WANT_NCCL), STAVE_ERROR_USAGE, "ranks 0 and 1 share one on node0");
    sites[0].nccl_host[0] = 'a';
    sites[1].nccl_host[0] = sites[2].nccl_host[0] = 'b';
    ASSERT_FAILS(choose(WANT_NCCL), STAVE_ERROR_USAGE, "ranks 1 and 2 share one on node0");
    sites[2].nccl_host[0] = 'c';
    ASSERT_OK(choose(WANT_NCCL));
    ck_assert_int_eq(transport, TRANSPORT_NCCL);
    assert_choice("AAA", TRANSPORT_MPI);
}
END_TEST

START_TEST(mig_slices_of_one_card_keep_their_memory_and_sum_over_mpi) {
    add_rank(0, "a");
    add_rank(0, "b")->identities[0].pci_bus = 'a';
    assert_choice("ab", TRANSPORT_MPI);
    ck_assert_int_eq(places[0].sharers, 1);
    ck_assert_int_eq(places[1].sharers, 1);
    ASSERT_FAILS(choose(WANT_NCCL), STAVE_ERROR_USAGE, "ranks 0 and 1 share one on node0");
}
END_TEST

START_TEST(ranks_must_ask_for_one_transport) {
    add_ranks(2, 0, "AB");
    ASSERT_OK(choose(WANT_NCCL));
    sites[1].transport = WANT_MPI;
    ASSERT_FAILS(topology_transport(sites, places, size, &transport), STAVE_ERROR_USAGE,
                 "comm is nccl on rank 0 but mpi on rank 1");
}
END_TEST

START_TEST(cores_are_divided_among_the_ranks_that_may_run_on_them) {
    add_ranks(5, 0, "");
    for (int rank = 0; rank < 3; rank++) bind_to(&sites[rank], rank < 2 ? 0 : 8, 8);
    for (int rank = 3; rank < 5; rank++) bind_to(&sites[rank], 16, 1);
    add_rank(1, "");
    add_rank(2, "")->threads = 40;
    ASSERT_OK(choose(WANT_MPI));
    const int wanted[] = {4, 4, 8, 1, 1, NODE_CPUS, 40};
    for (int rank = 0; rank < 7; rank++) ck_assert_int_eq(places[rank].threads, wanted[rank]);
}
END_TEST

static int confined_rank(void) {
    ASSERT_OK(choose(WANT_MPI));
    return topology_confined_rank(sites, places, size);
}

START_TEST(a_cpu_rank_on_one_core_is_confined_only_beside_idle_cores) {
    bind_to(add_rank(0, "A"), 0, 1);
    ck_assert_int_eq(confined_rank(), -1);
    bind_to(add_rank(0, ""), 1, 1);
    ck_assert_int_eq(confined_rank(), 1);
    sites[1].threads = 1;
    ck_assert_int_eq(confined_rank(), -1);
    sites[1].threads = 0;
    bind_to(add_rank(0, ""), 2, NODE_CPUS - 2);
    ck_assert_int_eq(confined_rank(), -1);
}
END_TEST

static void count_warning(void *count, const char *message) {
    *(int *)count += strstr(message, "--bind-to none") != NULL;
}

START_TEST(a_warning_from_opening_a_job_waits_for_its_receiver) {
    cpu_set_t before, one;
    ck_assert_int_eq(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one, &one), 0);
    unsetenv("OMP_NUM_THREADS");
    stave_options options;
    options_init(&options);
    options.device = WANT_CPU;
    comm *ranks;
    ASSERT_OK(comm_open(&options, &ranks));
    ck_assert_int_eq(sched_setaffinity(0, sizeof before, &before), 0);
    int warnings = 0;
    comm_on_warning(ranks, count_warning, &warnings);
    comm_on_warning(ranks, count_warning, &warnings);
    ck_assert_int_eq(comm_device(ranks)->threads, 1);
    ck_assert_int_eq(warnings, sysconf(_SC_NPROCESSORS_ONLN) > 1);
    comm_close(ranks);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, clear, NULL);
    tcase_add_test(tests, ranks_that_see_all_eight_cards_take_one_each);
    tcase_add_test(tests, slurm_tasks_that_each_see_one_card_as_ordinal_0_use_nccl);
    tcase_add_test(tests, cards_seen_in_different_orders_are_not_taken_twice);
    tcase_add_test(tests, a_rank_keeps_the_only_card_that_it_sees);
    tcase_add_test(tests, more_ranks_than_cards_share_them_evenly_over_mpi);
    tcase_add_test(tests, a_rank_takes_a_card_by_its_place_on_its_own_node);
    tcase_add_test(tests, a_thousand_ranks_each_get_a_card_and_their_share_of_a_node);
    tcase_add_test(tests, cpu_ranks_among_gpu_ranks_take_no_card_and_rule_out_nccl);
    tcase_add_test(tests, without_gpus_ranks_share_their_nodes_memory);
    tcase_add_test(tests, a_lone_rank_has_no_transport);
    tcase_add_test(tests, neither_cuda_nor_nccl_falls_back);
    tcase_add_test(tests, nccl_on_a_shared_card_needs_different_host_ids);
    tcase_add_test(tests, mig_slices_of_one_card_keep_their_memory_and_sum_over_mpi);
    tcase_add_test(tests, ranks_must_ask_for_one_transport);
    tcase_add_test(tests, cores_are_divided_among_the_ranks_that_may_run_on_them);
    tcase_add_test(tests, a_cpu_rank_on_one_core_is_confined_only_beside_idle_cores);
    tcase_add_test(tests, a_warning_from_opening_a_job_waits_for_its_receiver);
}
