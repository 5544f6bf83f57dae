/* For releases.py, which asks the preprocessor about a header. */
#if !(CONDITION)
#error it does not hold
#endif
