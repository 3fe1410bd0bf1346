// Builds the table of objectives from the list in table.h, and looks objectives up in it. This also
// defines what options/objectives.h declares for the lower layers.
#include "objective/table.h"

#define DEFINITION(constant, name, form, kernel) &name##_objective,
static const objective_definition *const objectives[] = {OBJECTIVE_LIST(DEFINITION)};

#define SPELLINGS(constant, name, form, kernel) name##_objective.info.spellings,
const char *const objective_spellings[] = {OBJECTIVE_LIST(SPELLINGS) NULL};

const int objective_count = OBJECTIVE_KINDS;

const objective_definition *objective_of(objective_kind kind) {
    return objectives[kind];
}

const objective_info *objective_info_of(objective_kind kind) {
    return &objectives[kind]->info;
}

objective_kind objective_with(link_kind link, objective_outputs outputs) {
    for (objective_kind kind = 0; kind < OBJECTIVE_KINDS; kind++)
        if (link_of(kind) == link && objective_info_of(kind)->outputs == outputs) return kind;
    return -1;
}
