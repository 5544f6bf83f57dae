/* Joins the dumps of each run into a tree of processes. */
#pragma once

#include "lineage/process.h"

/* Also gives the result its tests, kinds, ranks and counts. role.h explains `trusts_launchers`. */
struct lineage lineage_trace(const struct list *dumps, bool trusts_launchers, struct result *result);
