// Finds a model's class by its name, or by the number that its name spells.
#pragma once

#include "data/table/name_index.h"
#include "model/forest.h"

BEGIN_C

typedef struct {
    double value;
    int64_t index;
} numbered_class;

// It borrows the model's names.
typedef struct {
    name_index by_name;
    numbered_class *by_number; // the classes whose names are numbers, ascending
    int64_t numbers;
} class_finder;

// Close it after a failure too.
stave_status class_finder_open(class_finder *finder, const forest *model);
void class_finder_close(class_finder *finder);
// The class that has this name, or -1. Numbers match by value, so "1.0" finds "1".
int64_t class_finder_find(const class_finder *finder, const char *name);

// NaN unless the whole text is a finite number.
double label_as_number(const char *text);

END_C
