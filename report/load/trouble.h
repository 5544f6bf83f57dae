/* Why a ledger is incomplete. */
#pragma once

#include "interpose/format/format.h"

/* A clause such as "lost records, because...", or NULL if the ledger is whole. */
const char *trouble_text(const struct lt_header *header);
const char *trouble_remedy(const struct lt_header *header);
/* For a ledger that the command writes. Only the first trouble stays. */
void trouble_note(struct lt_header *header, enum lt_trouble trouble, int error, const char *text);
