/* The loader splits its variables at ':' and ';' and expands '$' in them, and has no way to quote those. */
#pragma once

/* A name for the directory that has none of them: its own, or a link in the user's cache. NULL if there is
 * none. The link stays, since a descendant may outlive the run. */
const char *alias_for_loader(const char *directory);
