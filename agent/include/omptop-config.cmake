# find_package(omptop), with -Domptop_DIR=$(omptop paths --include), gives:
#   omptop::omptop   omptop.h, for C and C++
#   omptop::fortran  the module omptop, if the project has enabled Fortran
# SPDX-License-Identifier: MIT OR Apache-2.0

if(NOT TARGET omptop::omptop)
  add_library(omptop::omptop INTERFACE IMPORTED)
  set_target_properties(omptop::omptop PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}"
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET omptop::fortran)
  add_library(omptop_fortran STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/omptop.f90")
  set_target_properties(omptop_fortran PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    Fortran_MODULE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/omptop")
  target_include_directories(omptop_fortran INTERFACE "${CMAKE_CURRENT_BINARY_DIR}/omptop")
  target_link_libraries(omptop_fortran PRIVATE ${CMAKE_DL_LIBS})
  add_library(omptop::fortran ALIAS omptop_fortran)
endif()
