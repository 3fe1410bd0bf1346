// Drawn tables and options give the same model, metrics and predictions as they do on one CPU
// thread, whatever the ranks, the device, the table's form and where training is broken off.
// STAVE_DRAWS=FIRST,COUNT chooses other draws: one that failed, or many more.
// Ranks: 2 3
// Shared memory: 99 64
#include <zlib.h>

#include "comm/lone.h"
#include "drawn_jobs.h"
#include "predict/predictor.h"

enum { STORY_BYTES = 1024 };

// What decides the model.
typedef struct {
    table_recipe recipe;
    drawn_table training, validation;
    bool validated, refitted;
    stave_options options;
    char story[STORY_BYTES];
} problem;

// What must not.
typedef struct {
    stave_layout layout;
    storage_option storage;
    bool sparse, little_memory;
    int64_t first_rounds; // if not 0, training goes on from a model of so many
} manner;

enum { MODEL, METRICS, MARGINS, REFITTED, DIGESTS };
static const char *const digest_names[] = {"model", "metrics", "margins", "refitted model"};

typedef struct {
    stave_status status;
    bool lacks_class; // the one fair reason to refuse a draw
    int64_t splits;
    uint32_t digests[DIGESTS];
} outcome;

#define TELL(task, ...)                                                                            \
    (void)snprintf((task)->story + strlen((task)->story), STORY_BYTES - strlen((task)->story),     \
                   __VA_ARGS__)

// ---- Drawing ----

static void draw_recipe(dice *from, table_recipe *recipe) {
    *recipe = (table_recipe){.columns = 1 + roll(from, roll(from, 12) ? 12 : MOST_COLUMNS)};
    recipe->objective = (objective_kind)roll(from, OBJECTIVE_KINDS - 1);
    recipe->objective += recipe->objective >= OBJECTIVE_CUSTOM; // any but that one
    const bool categorical = roll(from, 2), gaps = roll(from, 4);
    for (int64_t c = 0; c < recipe->columns; c++) {
        const int64_t kinds =
            categorical && c != 0 && c != 2 ? COLUMN_KINDS : COLUMN_FEW_CATEGORIES;
        recipe->kinds[c] = (column_kind)roll(from, c && roll(from, 4) ? kinds : COLUMN_EXTREME);
        if (recipe->kinds[c] == COLUMN_EMPTY && !gaps) recipe->kinds[c] = COLUMN_SMOOTH;
        recipe->gaps[c] = gaps && roll(from, 2) ? roll_real(from) / 2 : 0;
    }
    recipe->weighted = !roll(from, 3);
    recipe->with_margins = !roll(from, 6);
    recipe->grouped = is_ranking(recipe->objective);
}

static bool suits(const knob *option, const problem *task) {
    const table_recipe *recipe = &task->recipe;
    if (!strcmp(option->name, "base-score"))
        return !recipe->with_margins && recipe->objective != OBJECTIVE_SOFTMAX;
    if (option->need == NEEDS_COLUMNS) return recipe->columns >= 5;
    if (option->need == NEEDS_VALIDATION) return task->validated;
    bool categorical = false;
    for (int64_t c = 0; c < recipe->columns; c++) categorical |= task->training.made.categorical[c];
    return option->need == ANY_TABLE || categorical;
}

// Keeps the setting only if the options allow it.
static void try_option(problem *task, const char *name, const char *value) {
    stave_options trial;
    ASSERT_OK(options_copy(&trial, &task->options));
    ASSERT_OK(options_set(&trial, name, value));
    if (stave_options_check(&trial, NULL, task->validated) == STAVE_OK) {
        ASSERT_OK(options_set(&task->options, name, value));
        TELL(task, " --%s %s", name, value);
    }
    options_clear(&trial);
}

static const char *metrics_for(objective_kind objective) {
    if (objective == OBJECTIVE_LOGISTIC) return "error,aucpr,auc";
    if (has_output_per_class(objective)) return "merror";
    if (is_survival(objective)) return "concordance";
    return is_ranking(objective) ? "map@3,ndcg@5" : "mae,r2,rmse";
}

static void draw_problem(dice *from, problem *task) {
    draw_recipe(from, &task->recipe);
    const objective_kind objective = task->recipe.objective;
    const int64_t rows = 12 + roll(from, roll(from, 16) ? 700 : 6000);
    draw_table(&task->recipe, from, rows, &task->training);
    draw_table(&task->recipe, from, 30 + roll(from, 200), &task->validation);
    task->validated = !roll(from, 3);
    task->refitted = !roll(from, 5);
    task->story[0] = 0;
    TELL(task, "%lld x %lld%s%s%s", (long long)rows, (long long)task->recipe.columns,
         task->recipe.weighted ? ", weights" : "", task->recipe.with_margins ? ", margins" : "",
         task->validated ? ", validated" : "");
    task->options = test_options();
    set_options(&task->options, "rounds=3");
    try_option(task, "objective", objective_name(objective));
    if (roll(from, 2)) try_option(task, "metric", metrics_for(objective));
    const int64_t rarity = 2 + roll(from, 6);
    for (const knob *option = knobs; option < knobs + KNOBS; option++) {
        char value[WORD_BYTES];
        word_at(option->values, roll(from, count_words(option->values)), value);
        const bool seldom_allowed = *option->context || option->need != ANY_TABLE;
        if (!roll(from, seldom_allowed ? 2 : rarity) && suits(option, task))
            try_option(task, option->name, value);
    }
}

static manner draw_manner(dice *from, problem *task) {
    manner how = {.layout = roll(from, 3) ? STAVE_WHOLE_TABLE : STAVE_OWN_COLUMNS};
    how.storage = (storage_option)roll(from, STORAGE_OPTIONS);
    how.sparse = !roll(from, 3);
    how.little_memory = !roll(from, 4);
    if (!roll(from, 3) && !task->options.early_stopping)
        how.first_rounds = roll(from, task->options.rounds);
    TELL(task, "; layout %d, storage %d, sparse %d, little memory %d, first rounds %lld",
         (int)how.layout, (int)how.storage, how.sparse, how.little_memory,
         (long long)how.first_rounds);
    return how;
}

// ---- Running ----

typedef struct {
    comm *ranks;
    stave_options options;
    open_table training, validation;
    shard *bins;
    stave_trainer *trainer;
    forest *model, *refitted;
    outcome result;
} run;

static int digest_metrics(void *context, const stave_progress *progress) {
    uint32_t *digest = &((outcome *)context)->digests[METRICS];
    for (int64_t i = 0; i < progress->metric_count; i++)
        *digest = (uint32_t)crc32_z(*digest, (const Bytef *)&progress->metrics[i].value, 8);
    return 0;
}

static stave_status finish_training(run *job, const problem *task) {
    if (task->validated) TRY(stave_trainer_add_validation(job->trainer, job->validation.source));
    TRY(stave_trainer_run(job->trainer, digest_metrics, &job->result));
    forest_free(job->model);
    return stave_trainer_model(job->trainer, &job->model);
}

static stave_status train(run *job, const problem *task, const manner *how) {
    if (how->little_memory) set_options(&job->options, "histogram-memory=0.001");
    if (how->first_rounds) job->options.rounds = how->first_rounds;
    TRY(shard_build_stored(job->training.source, &job->options, how->storage, &job->bins));
    TRY(stave_trainer_create(job->bins, &job->options, &job->trainer));
    TRY(finish_training(job, task));
    if (!how->first_rounds) return STAVE_OK;
    stave_trainer_free(job->trainer);
    job->options.rounds = task->options.rounds - how->first_rounds;
    ASSERT_OK(options_unset(&job->options, "base-score"));
    TRY(stave_trainer_continue(job->model, job->training.source, &job->options, &job->trainer));
    return finish_training(job, task);
}

// The trainer's margins come from bins, and the predictor's from values. They must agree.
static stave_status digest_margins(run *job, int64_t set, table *data) {
    device *dev = comm_device(job->ranks);
    const int64_t count = data->rows * job->model->outputs;
    const size_t bytes = (size_t)count * sizeof(double);
    double *on_device, *margins;
    ASSERT_OK(DEVICE_ALLOCATE(dev, job, on_device, count));
    ASSERT_OK(PINNED_ALLOCATE(dev, job, margins, 2 * count));
    TRY(stave_trainer_margins(job->trainer, set, STAVE_HOST, margins + count, count));
    TRY(predict_training_margins(job->ranks, job->model, data, on_device));
    device_copy(dev, margins, on_device, bytes);
    TRY(device_wait(dev));
    uint32_t *digest = &job->result.digests[MARGINS];
    *digest = (uint32_t)crc32_z(*digest, (const Bytef *)margins, bytes);
    if (job->options.early_stopping || !memcmp(margins, margins + count, bytes)) return STAVE_OK;
    return FAIL(STAVE_ERROR_CALLER, "training and prediction differ on set %lld", (long long)set);
}

static stave_status use_model(run *job, const problem *task) {
    const forest *model = job->model;
    job->result.digests[MODEL] = forest_checksum(model);
    job->result.splits = (model->tree_start[model->trees] - model->trees) / 2;
    TRY(digest_margins(job, 0, job->training.source));
    if (task->validated) TRY(digest_margins(job, 1, job->validation.source));
    if (!task->refitted) return STAVE_OK;
    const stave_options plain = test_options();
    TRY(stave_refit(model, job->validation.source, &plain, &job->refitted));
    job->result.digests[REFITTED] = forest_checksum(job->refitted);
    return STAVE_OK;
}

static outcome solve(comm *ranks, problem *task, const manner *how) {
    task->training.made.sparse = task->validation.made.sparse = how->sparse;
    run job = {.ranks = ranks,
               .training = open_drawn(ranks, &task->training, how->layout),
               .validation = open_drawn(ranks, &task->validation, how->layout)};
    ASSERT_OK(options_copy(&job.options, &task->options));
    job.result.status = train(&job, task, how);
    if (!job.result.status) job.result.status = use_model(&job, task);
    (void)comm_announce(ranks, job.result.status);
    job.result.lacks_class = job.result.status && strstr(status_message(), " class");
    device_release(comm_device(ranks), &job);
    stave_trainer_free(job.trainer);
    shard_free(job.bins);
    forest_free(job.model);
    forest_free(job.refitted);
    close_made(&job.training);
    close_made(&job.validation);
    options_clear(&job.options);
    return job.result;
}

// A job of this process alone, on one CPU thread, though MPI may be running.
static comm *open_lone_job(void) {
    comm *job;
    device *dev;
    ASSERT_OK(device_open(DEVICE_CPU, 0, 1, &dev));
    ASSERT_OK(comm_open_lone(dev, &job));
    return job;
}

// Returns the number of the model's splits.
static int64_t check_draw(comm *lone, int64_t number) {
    comm *ranks = test_comm();
    dice from = {.key = random_draw(4, (uint64_t)number)};
    static problem task;
    draw_problem(&from, &task);
    const manner plain = {.layout = STAVE_WHOLE_TABLE, .storage = STORE_BYTES};
    const manner how = draw_manner(&from, &task);
    outcome wanted = {0};
    if (comm_rank(ranks) == 0) wanted = solve(lone, &task, &plain);
    ASSERT_OK(comm_broadcast(ranks, (void *)&wanted, sizeof wanted, 0));
    const outcome got = wanted.status ? wanted : solve(ranks, &task, &how);
    options_clear(&task.options);
    free_drawn(&task.training);
    free_drawn(&task.validation);
    if (wanted.lacks_class) return 0;
    ck_assert_msg(!got.status, "draw %lld (%s): %s", (long long)number, task.story,
                  status_message());
    int64_t differing = DIGESTS;
    for (int i = DIGESTS - 1; i >= 0; i--)
        if (got.digests[i] != wanted.digests[i]) differing = i;
    ASSERT_OK(comm_min_host(ranks, &differing, 1));
    ck_assert_msg(differing == DIGESTS, "draw %lld (%s) differs in its %s", (long long)number,
                  task.story, digest_names[differing % DIGESTS]);
    return got.splits;
}

// Collectives are slow where ranks share a GPU, and over NCCL most of all.
static int64_t usual_draws(comm *ranks) {
    if (comm_size(ranks) == 1) return 300;
    if (test_device_kind() == DEVICE_CPU) return 150;
    return strcmp(comm_transport(ranks), "nccl") == 0 ? 8 : 30;
}

START_TEST(drawn_problems_give_the_bytes_of_one_cpu_thread) {
    comm *ranks = test_comm(), *lone = open_lone_job();
    int64_t first = (comm_size(ranks) - 1) * (int64_t)1000, count = usual_draws(ranks), useful = 0;
    test_range("STAVE_DRAWS", &first, &count);
    for (int64_t number = first; number < first + count; number++)
        useful += check_draw(lone, number) > 0;
    comm_close(lone);
    ck_assert_int_ge(useful, count / 2);
    if (comm_size(ranks) > 1 && useful)
        ck_assert_int_gt(comm_traffic(ranks, TRAFFIC_BITS).bytes, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, drawn_problems_give_the_bytes_of_one_cpu_thread);
}
