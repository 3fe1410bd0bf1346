// Rules for the parameters of XGBoost and LightGBM that are not plain aliases. Each is accepted
// because Stave behaves that way anyway, is translated to another option, or is refused with a
// reason.
#include "options/peers.h"

#include <string.h>

#include "base/number.h"
#include "base/spelling.h"
#include "options/table.h"

#define YES "true yes 1"
#define NO "false no 0"

#define MEANS(names, values, option, value)                                                        \
    { names, values, NULL, option, value }
#define REFUSE(names, values, reason)                                                              \
    { names, values, reason, NULL, NULL }
// Accepted with these values, and refused with any other.
#define ONLY(names, values, reason) MEANS(names, values, NULL, NULL), REFUSE(names, NULL, reason)
// About the other library's speed, memory or logging: no value changes a model.
#define HARMLESS(names) MEANS(names, NULL, NULL, NULL)

// clang-format off
const peer_rule peer_rules[] = {
    MEANS("boosting boosting-type boost", "goss", "sampling", "goss"),
    MEANS("tree-method", "gpu_hist", "device", "cuda"),
    MEANS("nthread nthreads num-threads num-thread n-jobs", "-1", "threads", "0"),
    MEANS("histogram-pool-size hist-pool-size", "-1", "histogram-memory", "0"),

    REFUSE("objective objective-type app application loss", "rank:pairwise rank:map",
           "the ranking objectives are rank:ndcg (LambdaRank) and rank_xendcg"),
    REFUSE("objective objective-type app application loss", "binary:logitraw",
           "train binary:logistic, and predict with --output margin"),
    REFUSE("objective objective-type app application loss", "reg:squaredlogerror",
           "train reg:squarederror on log(1 + label)"),
    REFUSE("objective objective-type app application loss",
           "binary:hinge cross_entropy_lambda xentlambda",
           "Stave has no such loss, but the C API takes a caller's own gradients"),
    REFUSE("sampling sampling-method", "gradient_based", "the nearest that Stave has is --sampling goss"),
    REFUSE("device device-type", "cuda:0 cuda:1 cuda:2 cuda:3 cuda:4 cuda:5 cuda:6 cuda:7 gpu:0",
           "write --device cuda, and choose the card with CUDA_VISIBLE_DEVICES"),
    REFUSE("learner", NULL, "give the parameters as you passed them to training, not XGBoost's saved configuration"),

    ONLY("task", "train training predict prediction test", "the command or function that you call decides the task"),
    ONLY("booster boosting boosting-type boost", "gbtree gbdt gbrt",
         "Stave boosts plain trees, with no DART, linear booster or random forest"),
    REFUSE("drop-rate rate-drop max-drop skip-drop xgboost-dart-mode uniform-drop drop-seed "
           "one-drop sample-type normalize-type", NULL, "Stave has no DART"),
    ONLY("tree-method", "hist auto", "trees are always grown from histograms"),
    ONLY("updater", "grow_quantile_histmaker grow_gpu_hist",
         "trees are always grown from histograms; stave refit renews leaves"),
    ONLY("process-type", "default", "stave refit renews leaves"),
    ONLY("refresh-leaf", YES, "stave refit always renews leaves"),
    ONLY("num-parallel-tree", "1", "a round adds one tree for each output"),
    ONLY("multi-strategy", "one_output_per_tree", "a leaf has one value"),
    ONLY("linear-tree linear-trees linear-lambda", NO, "a leaf is a constant"),
    ONLY("extra-trees extra-tree", NO, "every threshold is searched"),
    ONLY("min-data-per-group", "1",
         "rare categories are held back by --cat-smoothing, --cat-l2 and --min-leaf-rows"),
    ONLY("monotone-constraints-method monotone-constraining-method mc-method", "basic",
         "there is only the basic method"),
    ONLY("monotone-penalty monotone-splits-penalty ms-penalty mc-penalty cegb-penalty-split", "0",
         "a split's gain has no penalty but --min-gain"),
    ONLY("cegb-tradeoff", "1", "a split's gain has no penalty but --min-gain"),
    REFUSE("feature-contri feature-contrib feature-penalty feature-weights "
           "cegb-penalty-feature-lazy cegb-penalty-feature-coupled", NULL,
           "Stave has no weights or penalties for single columns"),
    REFUSE("forcedsplits-filename forced-splits-filename forced-splits-file forced-splits "
           "forcedbins-filename max-bin-by-feature", NULL, "Stave has no forced splits or bins"),
    ONLY("pos-bagging-fraction neg-bagging-fraction pos-subsample neg-subsample", "1",
         "--subsample treats classes alike; see --class-weights"),
    ONLY("bagging-by-query", NO, "--subsample draws single rows, not queries"),
    REFUSE("bagging-seed bagging-fraction-seed feature-fraction-seed data-random-seed data-seed "
           "objective-seed extra-seed", NULL, "--seed is the only seed, and controls all sampling"),
    ONLY("seed-per-iteration", NO, "random numbers always depend on --seed and the round"),

    ONLY("sigmoid", "1", "the logistic function has slope 1"),
    ONLY("is-unbalance unbalance unbalanced-sets", NO,
         "use --class-weights balanced or --positive-weight"),
    ONLY("boost-from-average", YES, "set the starting prediction with --base-score"),
    ONLY("reg-sqrt", NO, "Stave does not transform labels; take their square root yourself"),
    ONLY("poisson-max-delta-step", "0.7", "limit a leaf's value with --max-leaf-step"),
    ONLY("lambdarank-norm lambdarank-normalization", YES, "lambdas are always normalised"),
    ONLY("ndcg-exp-gain", YES, "a label's gain is 2^label - 1"),
    REFUSE("label-gain", NULL, "a label's gain is 2^label - 1"),
    ONLY("lambdarank-pair-method", "topk", "pairs are chosen by --rank-depth"),
    REFUSE("lambdarank-num-pair-per-sample", NULL, "pairs are chosen by --rank-depth"),
    ONLY("lambdarank-unbiased lambdarank-position-bias-regularization", NO,
         "position bias is not modelled"),
    ONLY("multi-error-top-k", "1", "the error rate is that of the likeliest class"),
    ONLY("early-stopping-min-delta", "0", "early stopping counts any improvement, however small"),
    ONLY("disable-default-eval-metric", NO, "--metric replaces the default"),

    ONLY("min-data-in-bin", "3", "bins are set by --max-bins alone"),
    ONLY("bin-construct-sample-cnt subsample-for-bin", "200000",
         "bins are set by --max-bins alone"),
    ONLY("use-missing", YES, "a missing value always learns its own direction"),
    ONLY("zero-as-missing", NO, "write --missing 0"),
    ONLY("use-quantized-grad", NO, "gradients always keep 16 bits or more"),
    ONLY("save-binary is-save-binary is-save-binary-file", NO, "write --save-shard FILE"),
    ONLY("snapshot-freq save-period", "-1 0", "write --checkpoint and --checkpoint-every"),
    ONLY("predict-raw-score is-predict-raw-score raw-score", NO, "write --output margin"),
    ONLY("predict-leaf-index is-predict-leaf-index leaf-index", NO, "write --output leaf"),
    ONLY("predict-contrib is-predict-contrib contrib", NO, "write --output contrib"),
    ONLY("tree-learner tree-learner-type tree-type", "serial feature feature_parallel",
         "Stave always divides the table between ranks by column"),
    ONLY("num-machines num-machine num-gpu", "1", "mpirun or srun starts the ranks"),
    ONLY("gpu-id gpu-device-id gpu-platform-id", "-1", "choose cards with CUDA_VISIBLE_DEVICES"),

    HARMLESS("verbosity verbose silent metric-freq output-freq validate-parameters deterministic "
             "importance-type enable-categorical use-label-encoder predictor use-rmm"),
    HARMLESS("force-col-wise force-row-wise is-enable-sparse is-sparse enable-sparse enable-bundle "
             "two-round two-round-loading use-two-round-loading feature-pre-filter gpu-use-dp "
             "precise-float-parser max-cached-hist-node"),
    HARMLESS("local-listen-port machine-list-filename machine-list-file"), // with one machine
};
// clang-format on
const int peer_rule_count = sizeof peer_rules / sizeof *peer_rules;

// A number is matched in its shortest form, so that "1.0" is "1".
static bool value_listed(const char *value, const char *list) {
    const char *end = value + strlen(value);
    double number;
    char shortest[NUMBER_BYTES];
    if (number_parse(value, end, &number) != end) return spelling_listed(value, list);
    if (number > -1e15 && number < 1e15 && number == (double)(int64_t)number)
        number_format_whole((int64_t)number, shortest);
    else
        number_format(number, shortest);
    return spelling_listed(shortest, list);
}

// Whether the setting names one of Stave's objectives, which no rule above may then refuse.
static bool names_objective(const char *name, const char *value) {
    const stave_option *about = &option_named("objective")->about;
    if (!spelling_listed(name, about->name) && !spelling_listed(name, about->aliases)) return false;
    for (objective_kind kind = 0; kind < objective_count; kind++)
        if (spelling_listed(value, objective_spellings[kind])) return true;
    return false;
}

const peer_rule *peer_rule_for(const char *name, const char *value) {
    if (names_objective(name, value)) return NULL;
    for (const peer_rule *rule = peer_rules; rule < peer_rules + peer_rule_count; rule++)
        if (spelling_listed(name, rule->names) &&
            (!rule->values || value_listed(value, rule->values)))
            return rule;
    return NULL;
}

stave_status peer_columns(const char *name, const char **value) {
    static const char prefix[] = "name:";
    const bool skips_label = spelling_listed(
        name, "weight-column group-column group-id query-column query query-id ignore-column "
              "ignore-feature blacklist categorical-feature categorical-features "
              "categorical-column cat-feature cat-column");
    if (!skips_label && !spelling_listed(name, "label-column")) return STAVE_OK;
    if (!strncmp(*value, prefix, strlen(prefix))) {
        *value += strlen(prefix);
        return STAVE_OK;
    }
    if (!skips_label || !**value || (*value)[strspn(*value, "0123456789, ")]) return STAVE_OK;
    const option_entry *entry;
    TRY(option_find(name, &entry));
    return FAIL(STAVE_ERROR_USAGE,
                "--%s %.200s could be misread: LightGBM's indices skip the label's column and "
                "Stave's do not; give names, or write --%s with Stave's indices",
                name, *value, entry->about.name);
}
