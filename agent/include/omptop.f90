! Named regions for omptop, in Fortran 2003. Compile this file with your program; there is no library to link.
! Without the agent each call is one test of a flag. Before glibc 2.34, link with -ldl.
! SPDX-License-Identifier: MIT OR Apache-2.0
module omptop
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: output_unit
  implicit none
  private
  public :: omptop_begin, omptop_end, omptop_print, omptop_reset, omptop_pause, omptop_resume

  abstract interface
    subroutine with_name(text, length) bind(c)
      import :: c_char, c_size_t
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end subroutine
    subroutine with_number(number) bind(c)
      import :: c_int
      integer(c_int), value :: number
    end subroutine
  end interface

  interface
    type(c_funptr) function dlsym(scope, symbol) bind(c, name="dlsym")
      import :: c_char, c_funptr, c_ptr
      type(c_ptr), value :: scope
      character(kind=c_char), intent(in) :: symbol(*)
    end function
    type(c_ptr) function dlerror() bind(c, name="dlerror")
      import :: c_ptr
    end function
  end interface

  ! Each is one word: unknown, absent or the agent's function. Threads may race to store the same answer.
  integer(c_intptr_t), parameter :: unknown = 0, absent = 1
  integer(c_intptr_t), volatile, save :: begin_function = unknown, end_function = unknown

contains

  ! Opens a region on the calling thread. Trailing blanks are no part of a name.
  recursive subroutine omptop_begin(name)
    character(*), intent(in) :: name
    if (begin_function == unknown) begin_function = find("omptop_agent_begin_padded")
    if (begin_function /= absent) call pass_name(begin_function, name)
  end subroutine

  ! Closes the calling thread's innermost region of that name.
  recursive subroutine omptop_end(name)
    character(*), intent(in) :: name
    if (end_function == unknown) end_function = find("omptop_agent_end_padded")
    if (end_function /= absent) call pass_name(end_function, name)
  end subroutine

  ! The next four act on the whole process. Any one thread may call them, with no barrier.
  recursive subroutine omptop_resume()
    call command(1_c_int)
  end subroutine

  recursive subroutine omptop_pause()
    call command(2_c_int)
  end subroutine

  ! Writes the table of regions to standard output.
  recursive subroutine omptop_print()
    integer :: ignored
    flush(output_unit, iostat=ignored)
    call command(3_c_int)
  end subroutine

  ! Sets all counters to zero. Open regions stay open.
  recursive subroutine omptop_reset()
    call command(64_c_int)
  end subroutine

  recursive subroutine pass_name(address, name)
    integer(c_intptr_t), value :: address
    character(*), intent(in) :: name
    procedure(with_name), pointer :: agent
    call c_f_procpointer(transfer(address, c_null_funptr), agent)
    call agent(name, len(name, c_size_t))
  end subroutine

  recursive subroutine command(number)
    integer(c_int), intent(in) :: number
    integer(c_intptr_t) :: address
    procedure(with_number), pointer :: agent
    address = find("omptop_agent_command")
    if (address == absent) return
    call c_f_procpointer(transfer(address, c_null_funptr), agent)
    call agent(number)
  end subroutine

  recursive integer(c_intptr_t) function find(symbol) result(address)
    character(*), intent(in) :: symbol
    type(c_ptr) :: ignored
    address = transfer(dlsym(c_null_ptr, symbol // c_null_char), address)
    if (address /= 0) return
    ignored = dlerror()
    address = absent
  end function

end module
