#include "settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void store(char **setting, const char *value)
{
    *setting = strdup(value);
}

int settings_load(struct settings *settings, const char *path)
{
    FILE *file = fopen(path, "r");
    char line[256];

    if (!file)
        return -1;
    while (fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "host=", 5) == 0) {
            store(&settings->host, line + 5);
        } else if (strncmp(line, "user=", 5) == 0) {
            store(&settings->user, line + 5);
        } else {
            return -1;
        }
    }
    fclose(file);
    return 0;
}

void settings_free(struct settings *settings)
{
    free(settings->host);
    free(settings->user);
}
