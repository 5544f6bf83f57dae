#include "core/trouble.h"

#include "core/text.h"

struct lt_header lt_unmapped_header;
struct lt_header *lt_ledger = &lt_unmapped_header;

void lt_ledger_trouble(enum lt_trouble trouble, int error, const char *text)
{
    if (lt_ledger->trouble || lt_ledger->checksum)
        return;
    struct lt_text message = lt_text_in(lt_ledger->trouble_text, sizeof lt_ledger->trouble_text);
    lt_text_path(&message, text ? text : "");
    lt_ledger->trouble_errno = error;
    __atomic_store_n(&lt_ledger->trouble, trouble, __ATOMIC_RELEASE);
}

void lt_ledger_give_up(enum lt_trouble trouble, int error, const char *text)
{
    lt_ledger_trouble(trouble, error, text);
    *lt_recording = false;
}
