# Writes build_id.cpp from VERSION and the contents of the files in build_id_inputs.txt. Paths and times do not count.
file(READ build_id_inputs.txt inputs)
set(hashes "")
foreach(input IN LISTS inputs)
  file(SHA1 "${input}" hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA1 id "${hashes}")
file(WRITE build_id.cpp "#include \"runtime/store/build_id.hpp\"

const char* cubelet::runtime::build_id() { return \"${VERSION}+${id}\"; }
")
