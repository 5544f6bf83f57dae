/* The suppressions that a program has compiled in for LeakSanitizer. */
#pragma once

/* After the scan, with lt_lock(): if a block was lost, writes each of their lines to the ledger. */
void lt_lsan_rules_record(void);
