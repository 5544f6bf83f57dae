/* Follows what the dynamic loader loads and unloads. These run inside lt_enter(). */
#ifndef LT_LOADER_H
#define LT_LOADER_H

/* Takes in the objects that are already loaded. */
void lt_loader_start(void);
/* Notes any watched library that was loaded unseen. Call with the other threads stopped. */
void lt_loader_check(void);

#endif
