# Installs the library, its headers and the command, with a CMake package and a pkg-config file. The prefix may be moved
# afterwards.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Builds all that is installed.
add_custom_target(cubelet_installed)

# Source keeps working in every later release, but must be compiled again for another minor version.
foreach(library IN ITEMS cubelet cubelet_kernels cubelet_tensor cubelet_distributed cubelet_mpi)
  if(NOT TARGET ${library})
    continue()
  endif()
  # It is exported apart, so that only its users need to find MPI.
  set(export cubelet)
  if(library STREQUAL "cubelet_mpi")
    set(export cubelet_mpi)
  endif()
  set_target_properties(${library} PROPERTIES VERSION ${PROJECT_VERSION} INSTALL_RPATH "$ORIGIN"
                                              SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_link_libraries(${library} PRIVATE $<INSTALL_INTERFACE:fmt::fmt>)
  install(TARGETS ${library} EXPORT ${export} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  add_dependencies(cubelet_installed ${library})
endforeach()
install(DIRECTORY include/cubelet TYPE INCLUDE MESSAGE_NEVER)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/cubelet")
install(EXPORT cubelet NAMESPACE cubelet:: FILE cubeletTargets.cmake DESTINATION "${package_folder}")
if(TARGET cubelet_mpi)
  install(EXPORT cubelet_mpi NAMESPACE cubelet:: FILE cubeletMpiTargets.cmake DESTINATION "${package_folder}")
endif()
write_basic_package_version_file(cubeletConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/cubeletConfig.cmake "${PROJECT_BINARY_DIR}/cubeletConfigVersion.cmake"
        DESTINATION "${package_folder}")

file(RELATIVE_PATH pc_to_headers "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/cubelet.pc.in cubelet.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/cubelet.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

if(TARGET cubelet_command)
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH command_to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_target_properties(cubelet_command PROPERTIES INSTALL_RPATH "$ORIGIN/${command_to_library}")
  endif()
  install(TARGETS cubelet_command)
  add_dependencies(cubelet_installed cubelet_command)
endif()
