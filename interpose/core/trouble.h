/* The ledger's header, where a process says why its ledger is incomplete. Safe anywhere. */
#pragma once

#include "core/guard.h"

/* Private memory until the ledger exists. */
extern struct lt_header *lt_ledger;
extern struct lt_header lt_unmapped_header;

/* Notes that the ledger is incomplete. Only the first trouble is kept. */
void lt_ledger_trouble(enum lt_trouble trouble, int error, const char *text);
/* The same, and stops recording. */
void lt_ledger_give_up(enum lt_trouble trouble, int error, const char *text);
