! The calls of work.c, through mpif.h, the module mpi and the module mpi_f08.
subroutine start_mpi() bind(c)
  use mpi
  integer :: error
  call MPI_Init(error)
end subroutine

subroutine end_mpi() bind(c)
  use mpi
  integer :: error
  call MPI_Finalize(error)
end subroutine

subroutine by_header()
  include 'mpif.h'
  integer :: error
  call MPI_Barrier(MPI_COMM_SELF, error)
end subroutine

subroutine by_module()
  use mpi
  integer :: error
  call MPI_Barrier(MPI_COMM_SELF, error)
end subroutine

subroutine work() bind(c)
  use mpi_f08
  double precision :: value(1)
  value = 0
  call by_header()
  call by_module()
  call MPI_Barrier(MPI_COMM_SELF)
  call MPI_Bcast(value, 1, MPI_DOUBLE_PRECISION, 0, MPI_COMM_SELF)
end subroutine
