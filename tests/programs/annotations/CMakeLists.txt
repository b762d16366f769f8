cmake_minimum_required(VERSION 3.13)
project(annotated C Fortran)
find_package(omptop REQUIRED)

add_executable(dialects dialects.c)
target_link_libraries(dialects omptop::omptop)
add_executable(padding padding.f90)
target_link_libraries(padding omptop::fortran)
