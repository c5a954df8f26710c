cubelet_add_backend(check)
# People reach for this device from a debug build, where an interpreter would otherwise be ten times slower. As the
# reference for the other devices, it must round each float operation by itself.
target_compile_options(cubelet_check PRIVATE -O2 -ffp-contract=off)
