/* Stale pointers decide by chance which blocks count as lost, but not how many were never freed. So a
 * baseline also gets that figure, for the sites that leak. */
#pragma once

#include "judge/charge.h"

/* For each process whose heap is judged. */
void note_scan(const struct account *account);
/* For each total whose lost blocks are in a finding that fails. */
void note_loss(const struct account *account, const struct lt_heap_total_record *total);
/* After the last process: sets `live` in the findings, and fills the result's `concealed`. */
void count_unfreed(struct collector *collector);
