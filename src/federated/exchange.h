// The exchange between the parties of a federated job.
#pragma once

#include "model/exchange.h"

extern const exchange_ops party_exchange;
