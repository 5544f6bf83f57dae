/* What a library has left behind for itself. An inner resource is folded under the resource that the program
 * asked for while that is live. After that it is a finding of its own, inside the library. */
#pragma once

#include "account/account.h"

/* Indexes the live handles, which inner resources fold under. */
void inside_index(struct account *account);
/* Whether an inner resource with this owner and stack belongs to a handle that is still live. */
bool inside_is_folded(const struct account *account, lt_ref owner, lt_ref stack);
/* The soname of the library that answers for what the stack did, if that is the project's. Otherwise NULL. */
const char *inside_project(const struct account *account, lt_ref stack);
/* Gives a candidate for an inner resource its library, and its excuse if that is a dependency. Returns false
 * for what the C library has for a handle, such as a FILE's buffer: the handle's own finding stands for that.
 */
bool inside_mark(const struct account *account, struct finding *finding, lt_ref stack);
