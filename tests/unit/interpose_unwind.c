/* The unwind rules that are read for code whose .eh_frame is written out here. The code never runs. */
#include "check.h"
#include "core/guard.h"
#include "stack/cfi.h"
#include "stack/rule.h"

/* DWARF's numbers for the registers. */
#ifdef __x86_64__
__asm__(".set SP_, 7; .set BP_, 6; .set RA_, 16");
#else
__asm__(".set SP_, 31; .set BP_, 29; .set RA_, 30");
#endif

/* Each label is a return address, so the instruction before it decides its rule. */
#define AT(label) "nop; .globl " #label "; .hidden " #label ";" #label ": nop;"
#define FUNCTION(body) __asm__(".pushsection .text; .cfi_startproc;" body ".cfi_endproc; .popsection")
#define PLAIN ".cfi_def_cfa SP_, 48; .cfi_offset RA_, -8;"

/* clang-format off */
FUNCTION(PLAIN AT(plain)
         ".cfi_offset BP_, -24;" AT(saves_bp)
         ".cfi_remember_state; .cfi_def_cfa BP_, 16; .cfi_offset BP_, -16;" AT(from_bp)
         ".cfi_restore_state;" AT(restored)
         ".cfi_restore BP_; .skip 70000; .cfi_def_cfa_offset 100000;" AT(far_and_large));
FUNCTION(PLAIN ".cfi_undefined RA_;" AT(outermost));
FUNCTION(PLAIN ".cfi_def_cfa 1, 16;" AT(from_other_register));
FUNCTION(".cfi_signal_frame;" PLAIN AT(trampoline));
/* What gcc emits when it realigns the stack: the CFA is the word at bp - 8, and bp is saved at bp. */
FUNCTION(PLAIN ".cfi_escape 0x0f, 3, 0x70 + BP_, 0x78, 0x06; .cfi_escape 0x10, BP_, 2, 0x70 + BP_, 0;" AT(realigned));
__asm__(".pushsection .text;" AT(without_table) "nop; .globl first_byte; .hidden first_byte; first_byte:;"
        ".cfi_startproc; nop; .cfi_endproc; .popsection");
/* clang-format on */

extern const char plain[], saves_bp[], from_bp[], restored[], far_and_large[], outermost[],
    from_other_register[], trampoline[], realigned[], without_table[], first_byte[];

static bool has_rule(const char *address, enum step step, int cfa_offset, int bp_slot)
{
    union rule rule = lt_rule_at((uintptr_t)address);

    return rule.step == step && rule.cfa_offset == cfa_offset && rule.bp_slot == bp_slot &&
           rule.ra_slot == -1;
}

int main(void)
{
    struct lt_cfi_row row;

    CHECK(lt_guard_start() && lt_enter());
    CHECK(lt_cfi_find((uintptr_t)saves_bp, &row) && row.cfa == LT_CFA_SP && row.cfa_offset == 48);
    CHECK(row.saved[LT_BP] == LT_SAVE_AT_CFA && row.offset[LT_BP] == -24 && !row.signal_frame);
    CHECK(!lt_cfi_find((uintptr_t)without_table, &row) && !lt_cfi_find((uintptr_t)&row, &row));

    /* The second round is answered from the cache. */
    for (int round = 0; round < 2; round++) {
        CHECK(has_rule(plain, STEP_SP, 48, 0));
        CHECK(has_rule(saves_bp, STEP_SP, 48, -3));
        CHECK(has_rule(from_bp, STEP_BP, 16, -2));
        CHECK(has_rule(restored, STEP_SP, 48, -3));
        CHECK(has_rule(far_and_large, STEP_SP, 100000, 0));
        CHECK(has_rule(realigned, STEP_REALIGNED, -8, 0));
        CHECK(has_rule(without_table, STEP_BP, 16, -2)); /* taken to keep a frame pointer */
        CHECK(lt_rule_at((uintptr_t)trampoline).step == STEP_SIGNAL);
        CHECK(lt_rule_at((uintptr_t)outermost).step == STEP_END);
        CHECK(lt_rule_at((uintptr_t)from_other_register).step == STEP_END);
        CHECK(lt_rule_at((uintptr_t)first_byte).step == STEP_END); /* the bottom of a fibre */
    }
    lt_leave();
    return 0;
}
