/* With -DLIBRARY, an MPI whose handles are in no known form. Without it, a program that makes one. */
int MPI_Comm_dup(int old, int *made);

#ifdef LIBRARY
int PMPI_Init(void)
{
    return 0;
}

int MPI_Comm_dup(int old, int *made)
{
    *made = old + 1;
    return 0;
}
#else
int main(void)
{
    int made;

    return MPI_Comm_dup(1, &made);
}
#endif
