// Times the encrypted steps of one tree between organisations: 100,000 rows, 300 columns at the
// feature party, and depth 5. It checks every decrypted sum.
//
//     bench_paillier [SCALE OF ROWS [BINS [KEY BITS [cpu]]]]
#include "federated/paillier/paillier.h"

#include <string.h>

#include "bench.h"

enum { ROWS = 100000, COLUMNS = 300, DEPTH = 5, SLOT_BITS = 85 };
enum { ENCRYPT, SEND_ROWS, SUM, SUBTRACT, RUN, PACK, RERANDOMIZE, SEND_SUMS, DECRYPT, STEPS };
static const char *const STEP_NAMES[STEPS] = {"Encrypting the rows", "Exporting and importing them",
                                              "Histograms",          "Siblings",
                                              "Left-side sums",      "Packing the candidates",
                                              "Re-randomising",      "Exporting and importing them",
                                              "Decrypting"};

static const paillier_field FIELDS[] = {{43, true}, {42, false}};
static const paillier_layout LAYOUT = {FIELDS, 2};

static double seconds[STEPS];

#define STEP(step, call)                                                                           \
    do {                                                                                           \
        const double start = clock_seconds();                                                      \
        must(call);                                                                                \
        seconds[step] += clock_seconds() - start;                                                  \
    } while (0)

// The bottom `level` bits of a row's number give its node. Host arrays are [node][column][bin].
typedef struct {
    device *dev;
    paillier_key *holder, *party;
    int64_t rows, bins;
    int64_t (*gradients)[2];
    ciphertexts encrypted, histograms; // at the feature party
    int level;
    int64_t *starts, *left_gradients;
    int32_t *indices;
} benchmark;

static ciphertexts new_array(paillier_key *key, const void *owner, int64_t count) {
    ciphertexts array;
    must(paillier_allocate(key, owner, count, &array));
    return array;
}

static void send(int step, ciphertexts to, ciphertexts from) {
    uint8_t *bytes;
    must(ALLOCATE(bytes, from.count * paillier_wire_bytes(paillier_bits(from.key))));
    STEP(step, paillier_export(from, bytes));
    STEP(step, paillier_import(to, bytes));
    free(bytes);
}

// For each column of each node, sums the plain gradients and lists the rows by bin.
static void list_rows(void *context, loop_range range) {
    const benchmark *b = context;
    const int64_t nodes = 1 << b->level, node_rows = b->rows / nodes;
    for (int64_t i = range.begin; i < range.end; i++) {
        int64_t *starts = b->starts + i * b->bins, *sums = b->left_gradients + i * b->bins;
        for (int64_t row = i / COLUMNS; row < b->rows; row += nodes) {
            const uint64_t bin = random_draw(i % COLUMNS, row) % b->bins;
            starts[bin]++;
            sums[bin] += b->gradients[row][0];
        }
        starts[0] += i * node_rows;
        for (int bin = 1; bin < b->bins; bin++) {
            starts[bin] += starts[bin - 1];
            sums[bin] += sums[bin - 1];
        }
        for (int64_t row = b->rows - nodes + i / COLUMNS; row >= 0; row -= nodes)
            b->indices[--starts[random_draw(i % COLUMNS, row) % b->bins]] = (int32_t)row;
    }
}

// Sums the first half of the nodes, and subtracts them from their parents for the second half.
static void build_histograms(benchmark *b, int64_t count) {
    const ciphertexts all = new_array(b->party, b, count), parents = b->histograms;
    const ciphertexts built = paillier_slice(all, 0, b->level ? count / 2 : count);
    STEP(SUM, paillier_sum(built, b->encrypted, b->starts, b->indices));
    if (b->level)
        STEP(SUBTRACT, paillier_subtract(paillier_slice(all, count / 2, count / 2), parents, NULL,
                                         built, NULL));
    b->histograms = all;
}

static void return_candidates(benchmark *b, int64_t count) {
    const int64_t runs = count / b->bins, candidates = count - runs;
    const int slots = paillier_plaintext_bits(paillier_bits(b->party)) / SLOT_BITS;
    const ciphertexts left = new_array(b->party, &runs, count);
    const ciphertexts packed = new_array(b->party, &runs, divide_up(candidates, slots));
    const ciphertexts received = new_array(b->holder, &runs, packed.count);
    int32_t *order;
    int64_t(*sums)[2];
    must(ALLOCATE(order, packed.count * slots));
    must(ALLOCATE(sums, packed.count * slots));
    for (int64_t run = 0; run <= runs; run++) b->starts[run] = run * b->bins;
    for (int64_t i = 0; i < packed.count * slots; i++) // each run's last sum is no candidate
        order[i] = i < candidates ? (int32_t)(i + i / (b->bins - 1)) : PAILLIER_ZERO;
    STEP(RUN, paillier_gather(left, b->histograms, NULL));
    STEP(RUN, paillier_running_sums(left, b->starts, runs));
    STEP(PACK, paillier_pack(packed, left, order, slots, SLOT_BITS));
    STEP(RERANDOMIZE, paillier_rerandomize(packed));
    send(SEND_SUMS, received, packed);
    STEP(DECRYPT, paillier_decrypt(received, LAYOUT, slots, sums[0]));
    for (int64_t i = 0; i < candidates; i++)
        if (sums[i][0] != b->left_gradients[order[i]])
            must(FAIL(STAVE_ERROR_DEVICE, "a sum at level %d is wrong", b->level));
    free(order);
    free(sums);
    device_release(b->dev, &runs);
}

static void time_tree(benchmark *b, int depth) {
    const ciphertexts rows = new_array(b->holder, b, b->rows);
    b->encrypted = new_array(b->party, b, b->rows);
    STEP(ENCRYPT, paillier_encrypt(rows, LAYOUT, b->gradients[0]));
    send(SEND_ROWS, b->encrypted, rows);
    for (b->level = 0; b->level < depth; b->level++) {
        const int64_t runs = (int64_t)COLUMNS << b->level, count = runs * b->bins;
        must(ALLOCATE(b->starts, count + 1));
        must(ALLOCATE(b->left_gradients, count));
        b->starts[count] = b->rows * COLUMNS;
        parallel_for(b->dev->threads, runs, 1, list_rows, b);
        build_histograms(b, count);
        return_candidates(b, count);
        free(b->starts);
        free(b->left_gradients);
    }
    device_release(b->dev, b);
}

int main(int argc, char **argv) {
    benchmark b = {.rows = round_up(scaled_rows(argc, argv, ROWS), 1 << DEPTH),
                   .bins = argc > 2 ? max_i64(2, strtol(argv[2], NULL, 10)) : 32};
    const int bits = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 2048;
    bool unusable;
    const bool gpu = argc <= 4 && gpu_count(&unusable);
    must(device_open(gpu ? DEVICE_CUDA : DEVICE_CPU, 0, get_nprocs(), &b.dev));
    must(ALLOCATE(b.gradients, b.rows));
    must(ALLOCATE(b.indices, b.rows * COLUMNS));
    for (int64_t row = 0; row < b.rows; row++) {
        b.gradients[row][0] = (int64_t)(random_draw(COLUMNS, row) % (1 << 22)) - (1 << 21);
        b.gradients[row][1] = row % (1 << 20);
    }
    const double start = clock_seconds();
    uint8_t public_key[3072 / 4];
    must(paillier_generate(b.dev, bits, &b.holder));
    paillier_export_key(b.holder, public_key);
    must(paillier_import_key(b.dev, public_key, paillier_key_bytes(bits), &b.party));
    printf("%s, %d threads, %lld rows, %lld bins, %d bits. Making the keys: %.3f s\n", b.dev->name,
           b.dev->threads, (long long)b.rows, (long long)b.bins, bits, clock_seconds() - start);
    if (gpu) time_tree(&b, 1); // loads the kernels and builds the tables
    memset(seconds, 0, sizeof seconds);
    time_tree(&b, DEPTH);
    double total = 0;
    for (int step = 0; step < STEPS; step++) {
        printf("%-30s %7.3f s\n", STEP_NAMES[step], seconds[step]);
        total += seconds[step];
    }
    printf("%-30s %7.3f s, in %lld MB\n", "One tree", total, (long long)(b.dev->peak_bytes >> 20));
    paillier_free(b.holder);
    paillier_free(b.party);
    device_close(b.dev);
    free(b.gradients);
    free(b.indices);
    return EXIT_SUCCESS;
}
