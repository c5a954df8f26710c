// An operand's share of a block on its way from memory into a ring of stages in `Shared` memory.
#pragma once

#include <cubelet/matrix.hpp>

#include "kernels/matmul/fragments/fragments.hpp"

namespace cubelet::kernels::detail::multiplying::fragments {

/// What the host and the kernel both know of a panel.
struct PanelShape {
  PanelShape(const DeviceProperties& device, const Tiling& tiling, int lines, const Layout& layout,
             Addresses addresses);

  /// The `Shared` memory that it takes.
  [[nodiscard]] std::size_t bytes() const;

  // A stage keeps the order of the operand's memory: it has so many strings of elements, each of this length.
  int strings;
  int length;
  int width;  // Of a run.
  int runs;   // That each unit moves in a step.
  bool has_addresses;
  bool is_async;
  SharedTileOptions tiles;
};

/// Planes read one stage while later ones are filled: by asynchronous copies, or else through registers.
class Panel {
 public:
  /// Of the lines from `first_line` on. The first `turn` comes to the first stage.
  Panel(const Source& source, const Tiling& tiling, const Index& first_line, int lines, const Block& block);

  /// Whether there is a stage to fill before the first is read, after so many have been.
  [[nodiscard]] bool has_room_after(int filled) const { return filled + 1 < shape_.tiles.count; }
  /// Starts to move one of so many shares of the next step's runs. Loads into registers all belong to the first.
  void fetch(int share, int shares);
  /// Ends that step's fetch. Its stage is whole once the copies have been waited for, and after a barrier.
  void deliver();

  /// The stage to read, as lines by depth.
  [[nodiscard]] SharedTile<Any> stage() const { return stage_at(reading_); }
  /// Moves on to the next.
  void turn() { reading_ = after(reading_); }
  /// Whether the stages hold the conjugates of the operand's elements.
  [[nodiscard]] bool is_conjugate() const { return is_conjugate_; }

 private:
  struct Run {
    int down;  // These two number the block of a stage that it is in.
    int along;
    U32 k;
    std::unique_ptr<Reader> reader;
    Values loaded = {};
  };

  [[nodiscard]] U32 after(const U32& stage) const { return select(stage + 1 == shape_.tiles.count, 0, stage + 1); }
  [[nodiscard]] SharedTile<Any> stage_at(const U32& number) const {
    return shape_.tiles.count == 1 ? stages_[0] : stages_[number];
  }
  /// That block of the stage that is being filled, as strings by their length.
  [[nodiscard]] SharedTile<Any> block_of(const Run& run) const;

  PanelShape shape_;
  int depth_;
  bool is_conjugate_;
  SharedTile<Any> stages_;
  int side_by_side_;  // The units stand in a rectangle, with so many of them along a string, which moves over a stage.
  U32 string_;        // These two are this unit's place in it.
  U32 in_string_;
  std::vector<Run> runs_;
  Index remaining_;  // The block's depth from the step that is being fetched on, or 0.
  U32 filling_ = 0;
  U32 reading_;
};

}  // namespace cubelet::kernels::detail::multiplying::fragments
