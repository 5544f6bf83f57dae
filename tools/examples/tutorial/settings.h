/* Reads a file of `name=value` lines. It has the two leaks that docs/start/tutorial.md finds. */
#ifndef SETTINGS_H
#define SETTINGS_H

#ifdef __cplusplus
extern "C" {
#endif

struct settings {
    char *host, *user;
};

/* Returns 0, or -1 if the file is missing or has a bad line. Call settings_free() either way. */
int settings_load(struct settings *settings, const char *path);
void settings_free(struct settings *settings);

#ifdef __cplusplus
}
#endif

#endif
