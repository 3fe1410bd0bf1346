// The likelihood of the accelerated failure time (AFT) model: ln(time) = margin + scale * z, where
// z has a normal, logistic or extreme-value distribution.
//
// Probabilities are handled as logarithms, so that a row far out in a tail keeps its true slope.
#pragma once

#include "base/arithmetic.h"
#include "options/objectives.h"

// Minus the logarithm of a density or a probability, and its first two derivatives in z.
typedef struct {
    double value, slope, curve;
} negative_log;

#define LOG_ROOT_TWO_PI 0.91893853320467274178

// The same function, of -z.
SHARED negative_log mirrored(negative_log terms) {
    terms.slope = -terms.slope;
    return terms;
}

// ---- The probability of lying above z ----

SHARED negative_log normal_above(double z) {
    const double x = fabs(z), log_density = -z * z / 2 - LOG_ROOT_TWO_PI;
    const double density = exact_exp(log_density);
    double above;
    if (x < 3) {
        // The probability between 0 and z is the density times z + z^3/3 + z^5/(3 * 5) + ...
        double sum = z, term = z;
        for (int odd = 3; fabs(term) > 0x1p-56 * fabs(sum); odd += 2) {
            term *= z * z / odd;
            sum += term;
        }
        above = 0.5 - density * sum;
    } else {
        // The density over the smaller tail is x + 1/(x + 2/(x + 3/(x + ...))), by Laplace.
        double top = 0, bottom = 1;
        for (int k = x < 8 ? 48 : 16; k; k--) {
            const double next = x * bottom + top;
            top = k * bottom;
            bottom = next;
        }
        const double excess = top / bottom, hazard = x + excess;
        const negative_log tail = {exact_log(hazard) - log_density, hazard, hazard * excess};
        if (z > 0) return tail;
        above = 1 - density / hazard;
    }
    const double hazard = density / above;
    const negative_log terms = {-exact_log(above), hazard, hazard * (hazard - z)};
    return terms;
}

SHARED negative_log logistic_above(double z) {
    const double small = exact_exp(-fabs(z)), larger = 1 / (1 + small);
    const negative_log terms = {(z > 0 ? z : 0) + exact_log(1 + small),
                                z > 0 ? larger : small * larger, small * larger * larger};
    return terms;
}

SHARED double extreme_hazard(double z) {
    return exact_exp(z < 300 ? z : 300); // so that its square is finite
}

SHARED negative_log tail_above(aft_distribution kind, double z) {
    if (kind == AFT_NORMAL) return normal_above(z);
    if (kind == AFT_LOGISTIC) return logistic_above(z);
    const double hazard = extreme_hazard(z);
    const negative_log terms = {hazard, hazard, hazard};
    return terms;
}

// ---- The probability of lying below z, and the density ----

SHARED negative_log tail_below(aft_distribution kind, double z) {
    if (kind != AFT_EXTREME) return mirrored(tail_above(kind, -z));
    const double w = extreme_hazard(z), survival = exact_exp(-w);
    // For a small w, the series keep the digits that 1 - e^-w would lose.
    const negative_log series = {w * (1.0 / 2 - w / 24) - z, w * (1.0 / 2 - w / 12) - 1,
                                 w * (1.0 / 2 - w / 6)};
    if (w < 1e-3) return series;
    const double ratio = w * survival / (1 - survival);
    const negative_log terms = {-exact_log(1 - survival), -ratio, ratio * (ratio + w - 1)};
    return terms;
}

SHARED negative_log density_at(aft_distribution kind, double z) {
    const negative_log normal = {z * z / 2 + LOG_ROOT_TWO_PI, z, 1};
    if (kind == AFT_NORMAL) return normal;
    const negative_log tail = tail_above(kind, z);
    const double times = kind == AFT_LOGISTIC ? 2 : 1; // the density is e^z * tail^times
    const negative_log terms = {times * tail.value - z, times * tail.slope - 1, times * tail.curve};
    return terms;
}

// The probability of lying in the tail `outer`, but not in the smaller tail `inner`.
SHARED negative_log tail_difference(negative_log outer, negative_log inner) {
    const double share = exact_exp(outer.value - inner.value);
    const double rest = share < 1 ? 1 - share : DBL_EPSILON, odds = share / rest;
    const double gap = outer.slope - inner.slope;
    const negative_log terms = {outer.value - exact_log(rest), outer.slope + odds * gap,
                                outer.curve + odds * (outer.curve - inner.curve) +
                                    odds * gap * (1 + odds) * gap};
    return terms;
}

// ---- A row ----

SHARED double standardised(double log_time, double margin, double scale) {
    const double z = (log_time - margin) / scale;
    return z < -1e6 ? -1e6 : z > 1e6 ? 1e6 : z;
}

// For a time from `lower` to `upper`. They are equal for an exact time, which is above 0. A lower
// bound of 0 and an upper bound of infinity are open.
SHARED negative_log aft_likelihood(aft_distribution kind, double scale, double margin, double lower,
                                   double upper) {
    const bool has_lower = lower > 0, has_upper = upper <= FLT_MAX;
    const double log_lower = has_lower ? exact_log(lower) : 0;
    const double from = standardised(log_lower, margin, scale);
    if (lower == upper) {
        negative_log terms = density_at(kind, from);
        terms.value += exact_log(scale) + log_lower;
        return terms;
    }
    const negative_log certain = {0, 0, 0};
    if (!has_upper) return has_lower ? tail_above(kind, from) : certain;
    const double to = standardised(exact_log(upper), margin, scale);
    if (!has_lower) return tail_below(kind, to);
    return from > 0 ? tail_difference(tail_above(kind, from), tail_above(kind, to))
                    : tail_difference(tail_below(kind, to), tail_below(kind, from));
}
