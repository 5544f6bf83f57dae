/* The names of signals and errors. glibc gives them only from 2.32 on. */
#pragma once

/* Such as "SIGSEGV" and "ENOMEM", or NULL. */
const char *constant_of_signal(int number);
const char *constant_of_errno(int number);
