/* Joins the dumps of each run into a tree of processes. */
#pragma once

#include "lineage/process.h"

/* Also gives the result its tests, kinds, ranks and counts. */
struct lineage lineage_trace(const struct list *dumps, struct result *result);
