program padding
  use omptop
  implicit none
  character(8) :: names(2) = ["ocean   ", "ice     "], name
  character(*), parameter :: long = "oceanic"
  integer :: i
  do i = 1, 2
    name = names(i)
    call omptop_begin(name)
    call omptop_end(trim(name))
  end do
  call omptop_begin(long(1:5))
  call omptop_begin(long)
  call omptop_end("oceanic   ")
  call omptop_end("ocean" // char(0))
  call omptop_pause()
  call omptop_begin("ice")
  call omptop_end("ice")
  call omptop_resume()
  print "(A)", "before"
  call omptop_print()
end program
