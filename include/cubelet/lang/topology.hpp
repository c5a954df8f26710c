// Where a unit is in its plane, cube and grid, and what device it is on.
//
// Positions without an axis are flat, with x running fastest.
#pragma once

#include <cubelet/ir/properties.hpp>
#include <cubelet/lang/value.hpp>

namespace cubelet {

/// The device that the kernel is being traced for.
const DeviceProperties& target();

/// The units in a cube.
int cube_dim();
int cube_dim_x();
int cube_dim_y();
int cube_dim_z();

/// This unit's place in its cube.
U32 unit_pos(Location where = Location::here());
U32 unit_pos_x(Location where = Location::here());
U32 unit_pos_y(Location where = Location::here());
U32 unit_pos_z(Location where = Location::here());

/// The cubes in the grid.
Index cube_count(Location where = Location::here());
Index cube_count_x(Location where = Location::here());
Index cube_count_y(Location where = Location::here());
Index cube_count_z(Location where = Location::here());

/// This cube's place in the grid.
Index cube_pos(Location where = Location::here());
Index cube_pos_x(Location where = Location::here());
Index cube_pos_y(Location where = Location::here());
Index cube_pos_z(Location where = Location::here());

/// `cube_pos() * cube_dim() + unit_pos()`, and the same along each axis.
Index absolute_pos(Location where = Location::here());
Index absolute_pos_x(Location where = Location::here());
Index absolute_pos_y(Location where = Location::here());
Index absolute_pos_z(Location where = Location::here());

/// The units in a full plane.
U32 plane_dim(Location where = Location::here());
/// This plane's place in its cube.
U32 plane_pos(Location where = Location::here());
/// This unit's place in its plane.
U32 unit_pos_in_plane(Location where = Location::here());

}  // namespace cubelet
