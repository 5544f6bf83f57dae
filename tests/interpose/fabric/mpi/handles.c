/* Each of MPI's handles, forgotten once and released in each way. With the argument `tidy`, nothing is
 * forgotten, and with `window` only that. */
#include <mpi.h>

#include "support.h"

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker)

enum {
    MANY = 40
};

static int tidy, cells[MANY], copies[MANY];

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI_User_function has this type */
static void add(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
}

static NOINLINE void forget_each(void)
{
    MPI_Request request;
    MPI_Datatype row;
    MPI_Group self, group;
    MPI_Comm halo;
    MPI_Info info;
    MPI_File file;
    MPI_Op op;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;

    MPI_Comm_group(MPI_COMM_SELF, &self);                   /* which MPICH 5 has predefined */
    MPI_Comm_dup(MPI_COMM_SELF, &halo);                     // expect: leak mpi_comm test=forgets
    MPI_Group_incl(self, 1, cells, &group);                 // expect: leak mpi_group test=forgets
    MPI_Type_contiguous(4, MPI_INT, &row);                  // expect: leak mpi_datatype test=forgets
    MPI_Recv_init(cells, 1, MPI_INT, 0, 9, halo, &request); // expect: leak mpi_request test=forgets
    MPI_Op_create(add, 1, &op);                             // expect: leak mpi_op test=forgets
    MPI_Info_create(&info);                                 // expect: leak mpi_info test=forgets
    MPI_File_open(halo, "data", mode, info, &file);         // expect: leak mpi_file test=forgets
    MPI_Group_free(&self);
    if (!tidy)
        return;
    MPI_File_close(&file), MPI_Info_free(&info), MPI_Op_free(&op), MPI_Request_free(&request);
    MPI_Type_free(&row), MPI_Group_free(&group), MPI_Comm_free(&halo);
}

static NOINLINE void post(MPI_Request *requests, int count)
{
    for (int i = 0; i < count; i++) {
        MPI_Irecv(&copies[i], 1, MPI_INT, 0, i, MPI_COMM_SELF, &requests[i]);
        MPI_Send(&cells[i], 1, MPI_INT, 0, i, MPI_COMM_SELF);
    }
}

static NOINLINE void complete_in_each_way(void)
{
    MPI_Request requests[MANY];
    MPI_Status statuses[MANY];
    int done, index, indices[MANY];

    post(requests, 2);
    MPI_Wait(&requests[0], statuses);
    for (done = 0; !done;)
        MPI_Test(&requests[1], &done, statuses);
    post(requests, MANY);
    MPI_Waitall(MANY, requests, statuses);
    for (post(requests, 3), done = 0; !done;)
        MPI_Testall(3, requests, &done, statuses);
    for (post(requests, 3), index = 0; index != MPI_UNDEFINED;)
        MPI_Waitany(3, requests, &index, statuses);
    for (post(requests, 3), done = 0; !done || index != MPI_UNDEFINED;)
        MPI_Testany(3, requests, &index, &done, statuses);
    for (post(requests, 3), done = 0; done != MPI_UNDEFINED;)
        MPI_Waitsome(3, requests, &done, indices, statuses);
    for (post(requests, 3), done = 0; done != MPI_UNDEFINED;)
        MPI_Testsome(3, requests, &done, indices, statuses);
}

/* Waiting does not free a persistent request, and a test that fails to complete one does not either. */
static NOINLINE void leave_requests(void)
{
    MPI_Request persistent, pending;
    MPI_Status status;
    int done;

    MPI_Recv_init(copies, 1, MPI_INT, 0, 1, MPI_COMM_SELF,
                  &persistent); // expect: leak mpi_request test=requests
    MPI_Start(&persistent);
    MPI_Send(cells, 1, MPI_INT, 0, 1, MPI_COMM_SELF);
    MPI_Wait(&persistent, &status);
    if (tidy)
        MPI_Request_free(&persistent);
    MPI_Irecv(copies, 1, MPI_INT, 0, 2, MPI_COMM_SELF, &pending);
    MPI_Test(&pending, &done, &status);
    MPI_Cancel(&pending);
    MPI_Wait(&pending, &status);
}

static NOINLINE void get_predefined(void)
{
    MPI_Group world, again, empty;
    MPI_Request request;
    MPI_Comm none;

    MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, &none);
    MPI_Comm_group(MPI_COMM_WORLD, &world), MPI_Comm_group(MPI_COMM_WORLD, &again);
    MPI_Group_incl(world, 0, cells, &empty);
    CHECK(none == MPI_COMM_NULL && empty == MPI_GROUP_EMPTY);
    MPI_Group_free(&world), MPI_Group_free(&again);
    MPI_Isend(cells, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
}

/* The handle is its tenth argument. */
static NOINLINE void make_distributed_array(void)
{
    int size = 4, how = MPI_DISTRIBUTE_BLOCK, block = MPI_DISTRIBUTE_DFLT_DARG, one = 1;
    MPI_Datatype a;

    // clang-format off
    MPI_Type_create_darray(1, 0, 1, &size, &how, &block, &one, MPI_ORDER_C, MPI_INT, &a); // expect: leak mpi_datatype test=wide
    // clang-format on
    if (tidy)
        MPI_Type_free(&a);
}

/* These calls give a copy of a datatype, or under MPICH the same one with another reference. */
static NOINLINE void get_datatypes_back(void)
{
    MPI_Datatype row, table, part, unit, view;
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_Offset offset;
    MPI_Aint address;
    MPI_File file;
    int count;

    for (int round = 0; round < 3; round++) {
        MPI_Type_contiguous(4, MPI_INT, &row), MPI_Type_contiguous(2, row, &table);
        MPI_Type_get_contents(table, 1, 0, 1, &count, &address, &part);
        MPI_Type_free(&part), MPI_Type_free(&row), MPI_Type_commit(&table);
        MPI_Type_get_contents(table, 1, 0, 1, &count, &address, &part);
        MPI_Type_free(&part);
        MPI_File_open(MPI_COMM_SELF, "view", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
        MPI_File_set_view(file, 0, MPI_INT, table, "native", MPI_INFO_NULL);
        MPI_File_get_view(file, &offset, &unit, &view, representation);
        MPI_Type_free(&view), MPI_Type_free(&table), MPI_File_close(&file);
    }
}

static NOINLINE void make_window(int forgets)
{
    MPI_Win window;
    void *base;

    MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_SELF, &base, &window);
    if (forgets)
        exit(0); /* MPICH's MPI_Finalize would crash */
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    tidy = argc > 1;
    MPI_Init(&argc, &argv);
    TEST("forgets", forget_each());
    TEST("completes", complete_in_each_way());
    TEST("requests", leave_requests());
    TEST("predefined", get_predefined());
    TEST("wide", make_distributed_array());
    TEST("decodes", get_datatypes_back());
    TEST("window", make_window(tidy && strcmp(argv[1], "window") == 0));
    return MPI_Finalize();
}

// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
