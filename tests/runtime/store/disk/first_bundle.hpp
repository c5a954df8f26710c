// A bundle in format 1, which every release must open. Never change it: add another for a new format.
#pragma once

#include <string_view>

namespace cubelet::test {

/// In hexadecimal. It has the tuning result "tiled" for "matmul", code for "add" from another build, and an entry of
/// an unknown kind. It was put together from the manual's description, and not by the code under test.
inline constexpr std::string_view kFirstBundle =
    "435542454c45544201000000030000000701000000000000e99bd7003ed316cf435542454c455445010000000200000017215c0512fe7ff6"
    "a15fe05a3ccc241300000000000000000500000000000000913528503c6f9d5aa2fcb94dad551f0a74696c6564435542454c455445010000"
    "0001000000e218a877313b024f2fc6b360bd6983960b00000000000000080000000000000050be6eb26506f8c18dbb2f4e867ea8cc4c4c56"
    "4d2031362e302e366f6c6420636f6465435542454c45544501000000090000001ef9a1fed9a8be5ed62b8febfd2cdfc20000000000000000"
    "0f00000000000000e9324281b06d98d2e52a18ac399199916f662061206c61746572206b696e64";

}  // namespace cubelet::test
