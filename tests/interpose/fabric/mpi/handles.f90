! With an argument it is correct. BINDING is the module to use, and COMM and REQUEST are its types.
program handles
    use BINDING
    implicit none
    COMM :: halo
    REQUEST :: request
    integer :: error

    call MPI_Init(error)
    call MPI_Comm_dup(MPI_COMM_SELF, halo, error) ! the communicator
    call MPI_Ibarrier(halo, request, error)
    call MPI_Wait(request, MPI_STATUS_IGNORE, error)
    if (command_argument_count() > 0) call MPI_Comm_free(halo, error)
    call MPI_Finalize(error)
end program
