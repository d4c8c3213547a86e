! Regions in a Fortran program that has no Kokkos:  gfortran plain_fortran.f90 -lkpmpi
program plain_fortran
  use, intrinsic :: iso_c_binding, only: c_char, c_size_t
  implicit none

  interface
    subroutine kpmpi_push_region_n(label, length) bind(C)
      import :: c_char, c_size_t
      character(kind=c_char), intent(in) :: label(*)
      integer(c_size_t), value :: length
    end subroutine
    subroutine kpmpi_pop_region() bind(C)
    end subroutine
  end interface

  character(len=16) :: label = 'step'
  double precision :: total = 0
  integer :: i, step

  do step = 1, 5
    call kpmpi_push_region_n(label, len(label, c_size_t))
    do i = 1, 1000000
      total = total + 1 / dble(i)**2
    end do
    call kpmpi_pop_region()
  end do
  print '(f7.5)', total / 5
end program
