// Prediction at the label holder, in a job whose other parties are servers.
#pragma once

#include "comm/comm.h"
#include "model/forest.h"

// If the job's other parties are servers, makes its predictors ask them. Otherwise it does nothing.
void serving_attach(comm *job);
// Refuses a model that the job cannot score with. A job that has links needs the label holder's
// part, and a server for each of its feature parties.
stave_status check_model_for_scoring(const forest *model, const comm *job);
