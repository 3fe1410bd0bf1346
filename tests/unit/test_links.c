// Links carry messages whole, refuse what was not agreed, and tell a slow peer from a dead one.
#include <math.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "federated/link/address.h"
#include "federated/link/link.h"
#include "two_ends.h"

// Two ends of one link. The first has listened.
static link_endpoint *endpoints[2];
static party_link *ends[2];
static link_listener *listener;
static heard_address address;
static message body;

static void *accept_link(void *unused) {
    ASSERT_OK(link_accept(listener, INFINITY, &ends[0]));
    return NULL;
}

static void make_link(const char *timeout) {
    const test_identity identities[] = {new_identity(), new_identity()};
    address.known = false;
    stave_on_link_log(note_address, &address);
    for (int i = 0; i < 2; i++) {
        stave_options options;
        options_init(&options);
        ASSERT_OK(options_set(&options, "identity", identities[i].path));
        ASSERT_OK(options_set(&options, "trust", identities[!i].fingerprint));
        ASSERT_OK(options_set(&options, "timeout", timeout));
        ASSERT_OK(link_endpoint_open(&options, i ? ROLE_HOLDER : ROLE_SERVER, &endpoints[i]));
        options_clear(&options);
    }
    ASSERT_OK(link_listen(endpoints[0], "127.0.0.1:0", &listener));
    pthread_t thread;
    pthread_create(&thread, NULL, accept_link, NULL);
    ASSERT_OK(link_connect(endpoints[1], await_address(&address), &ends[1]));
    pthread_join(thread, NULL);
    ck_assert_str_eq(link_fingerprint(ends[0]), identities[1].fingerprint);
    ck_assert_int_eq(link_peer_role(ends[0]), ROLE_HOLDER);
    ck_assert_int_eq(link_peer_role(ends[1]), ROLE_SERVER);
}

static void close_end(int end) {
    link_close(ends[end]);
    ends[end] = NULL;
}

static void tear_down(void) {
    for (int i = 0; i < 2; i++) close_end(i);
    link_listener_close(listener);
    listener = NULL;
    for (int i = 0; i < 2; i++) {
        link_endpoint_close(endpoints[i]);
        endpoints[i] = NULL;
    }
    message_free(&body);
    stave_on_link_log(NULL, NULL);
}

enum { LARGE_BYTES = 24 << 20 }; // more than the network's buffers hold
static const int64_t SIZES[] = {0, 1, 8192, 8193, 1 << 18, (1 << 18) + 1, LARGE_BYTES};
enum { SIZE_COUNT = sizeof SIZES / sizeof *SIZES };

static void fill(message *out, int64_t size) {
    message_reset(out);
    for (int64_t i = 0; i < size / 8; i++) message_put_i64(out, i * size);
    (void)message_put_space(out, size % 8);
}

static void *send_every_size_and_close(void *unused) {
    message out = {0};
    for (int i = 0; i < SIZE_COUNT; i++) {
        fill(&out, SIZES[i]);
        ASSERT_OK(link_send(ends[1], MESSAGE_TABLE, &out));
    }
    message_free(&out);
    close_end(1);
    return NULL;
}

START_TEST(messages_of_every_size_arrive_whole_even_if_the_sender_closes_at_once) {
    make_link("60");
    pthread_t thread;
    pthread_create(&thread, NULL, send_every_size_and_close, NULL);
    message wanted = {0};
    int64_t total = 0;
    for (int i = 0; i < SIZE_COUNT; i++) {
        ASSERT_OK(link_receive(ends[0], MESSAGE_TABLE, SIZES[i], &body));
        fill(&wanted, SIZES[i]);
        ck_assert(body.size == SIZES[i] &&
                  (!body.size || !memcmp(body.bytes, wanted.bytes, (size_t)body.size)));
        total += 12 + SIZES[i];
    }
    message_free(&wanted);
    pthread_join(thread, NULL);
    ck_assert_int_eq(link_traffic_of(ends[0]).bytes_received, total);
    message_type next;
    ASSERT_OK(link_peek(ends[0], &next));
    ck_assert_int_eq(next, 0);
    ASSERT_FAILS(link_send(ends[0], MESSAGE_TABLE, NULL), STAVE_ERROR_COMM, "closed the link");
}
END_TEST

START_TEST(a_round_trip_is_a_receive_after_a_send) {
    make_link("60");
    for (int trip = 0; trip < 3; trip++)
        for (int end = 0; end < 2; end++) {
            for (int i = 0; i < 2; i++)
                ASSERT_OK(link_send_bytes(ends[end], MESSAGE_HELLO, "x", 1));
            for (int i = 0; i < 2; i++)
                ASSERT_OK(link_receive(ends[!end], MESSAGE_HELLO, 1, &body));
        }
    ck_assert_int_eq(link_traffic_of(ends[0]).round_trips, 3);
    ck_assert_int_eq(link_traffic_of(ends[0]).bytes_sent, 78);
}
END_TEST

START_TEST(a_message_of_the_wrong_type_or_size_is_refused_and_the_sender_is_told) {
    make_link("60");
    ASSERT_OK(link_send_bytes(ends[1], MESSAGE_TABLE, "12345", 5));
    char six[6];
    if (_i == 0)
        ASSERT_FAILS(link_receive(ends[0], MESSAGE_HELLO, 5, &body), STAVE_ERROR_COMM, "was due");
    if (_i == 1)
        ASSERT_FAILS(link_receive(ends[0], MESSAGE_TABLE, 4, &body), STAVE_ERROR_COMM, "too long");
    if (_i == 2)
        ASSERT_FAILS(link_receive_bytes(ends[0], MESSAGE_TABLE, six, 6), STAVE_ERROR_COMM, "short");
    ck_assert_int_eq(body.capacity, 0);
    ASSERT_FAILS(link_receive(ends[1], MESSAGE_TABLE, 5, &body), STAVE_ERROR_COMM,
                 "refused a message");
}
END_TEST

static void *work_for_longer_than_the_timeout(void *unused) {
    message own = {0};
    usleep(1500000);
    ASSERT_OK(link_receive(ends[1], MESSAGE_TABLE, LARGE_BYTES, &own));
    usleep(1500000);
    ASSERT_OK(link_send(ends[1], MESSAGE_AGREED, NULL));
    message_free(&own);
    return NULL;
}

START_TEST(a_busy_peer_is_waited_for_in_a_send_and_in_a_receive) {
    make_link("1");
    fill(&body, LARGE_BYTES);
    pthread_t thread;
    pthread_create(&thread, NULL, work_for_longer_than_the_timeout, NULL);
    ASSERT_OK(link_send(ends[0], MESSAGE_TABLE, &body));
    ASSERT_OK(link_receive(ends[0], MESSAGE_AGREED, 0, &body));
    pthread_join(thread, NULL);
}
END_TEST

START_TEST(a_failure_notice_ends_a_send_that_the_peer_will_never_read) {
    make_link("60");
    status_set_message("a secret");
    link_report_failure(ends[1], FAILURE_PRIVATE);
    ck_assert_str_eq(status_message(), "a secret");
    fill(&body, LARGE_BYTES);
    ASSERT_FAILS(link_send(ends[0], MESSAGE_TABLE, &body), STAVE_ERROR_COMM, "in its own output");
    ASSERT_FAILS(link_check(ends[0]), STAVE_ERROR_COMM, "in its own output");
}
END_TEST

static int always(void *unused) {
    return 1;
}

START_TEST(an_interrupt_or_a_cancel_ends_every_wait) {
    make_link("60");
    party_link *none;
    interrupt_set(always, NULL, 0);
    ASSERT_FAILS(link_accept(listener, INFINITY, &none), STAVE_ERROR_CALLER, "interrupted");
    ASSERT_FAILS(link_connect(endpoints[1], address.text, &none), STAVE_ERROR_CALLER,
                 "interrupted");
    ASSERT_FAILS(link_receive(ends[0], MESSAGE_TABLE, 1, &body), STAVE_ERROR_CALLER, "interrupted");
    interrupt_set(NULL, NULL, 0);
    link_cancel(ends[1]);
    ASSERT_FAILS(link_receive(ends[1], MESSAGE_TABLE, 1, &body), STAVE_ERROR_CALLER, "stopped");
}
END_TEST

START_TEST(numbers_are_little_endian_and_the_reader_checks_every_bound) {
    message_put_u32(&body, 0x04030201);
    message_put_i64(&body, -2);
    message_put_f64(&body, INFINITY);
    ck_assert(!memcmp(body.bytes, "\1\2\3\4\xfe\xff\xff\xff\xff\xff\xff\xff", 12));
    message_reader in = message_read(body.bytes, body.size);
    ck_assert_int_eq(message_get_index(&in, 0x04030202), 0x04030201);
    ck_assert_int_eq(message_get_range(&in, -2, -2), -2);
    const message_reader before_double = in;
    ASSERT_FAILS(message_finish(&in, "it"), STAVE_ERROR_COMM, "left over");
    in = before_double;
    ck_assert(message_get_f64(&in) == 0);
    ASSERT_FAILS(message_finish(&in, "it"), STAVE_ERROR_COMM, "not finite");
    in = before_double;
    ck_assert_int_eq(message_get_range(&in, 3, 9), 3);
    ASSERT_FAILS(message_finish(&in, "it"), STAVE_ERROR_COMM, "out of range");
    in = before_double;
    ck_assert(!message_get_array(&in, (int64_t)1 << 62, 4) && !message_get_u8(&in));
    ASSERT_FAILS(message_finish(&in, "it"), STAVE_ERROR_COMM, "missing");
}
END_TEST

START_TEST(an_address_is_a_host_and_a_port) {
    network_address parsed;
    ASSERT_OK(address_parse("[::1]:7400", false, &parsed));
    ck_assert(!strcmp(parsed.host, "::1") && !strcmp(parsed.port, "7400"));
    ASSERT_OK(address_parse("localhost:0", true, &parsed));
    const char *const wrong[] = {"",     "shop",    ":1",  "a:",   "a:0",   "a:65536",
                                 "a:-1", "::1:740", "[:1", "[]:1", "a:1 x", "7400"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        ASSERT_FAILS(address_parse(wrong[i], false, &parsed), STAVE_ERROR_USAGE, "HOST:PORT");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_test(tests, messages_of_every_size_arrive_whole_even_if_the_sender_closes_at_once);
    tcase_add_test(tests, a_round_trip_is_a_receive_after_a_send);
    tcase_add_loop_test(
        tests, a_message_of_the_wrong_type_or_size_is_refused_and_the_sender_is_told, 0, 3);
    tcase_add_test(tests, a_busy_peer_is_waited_for_in_a_send_and_in_a_receive);
    tcase_add_test(tests, a_failure_notice_ends_a_send_that_the_peer_will_never_read);
    tcase_add_test(tests, an_interrupt_or_a_cancel_ends_every_wait);
    tcase_add_test(tests, numbers_are_little_endian_and_the_reader_checks_every_bound);
    tcase_add_test(tests, an_address_is_a_host_and_a_port);
}
