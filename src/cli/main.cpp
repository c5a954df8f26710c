// The `cubelet` command: its arguments and its exit codes.
#include <CLI/CLI.hpp>

#include <cubelet/ir/error.hpp>

#include <cstdio>

#include "cli/commands.hpp"

namespace cubelet::cli {
namespace {

constexpr int kFailed = 1;
constexpr int kMisused = 2;
constexpr int kUnavailable = 3;

struct Arguments {
  Format format = Format::Text;
  std::string device;
  std::string folder;
  std::string bundle;
};

CLI::App* add_report(CLI::App& parent, const char* name, const char* description, Arguments& arguments) {
  CLI::App* command = parent.add_subcommand(name, description);
  command->add_flag_callback("--json", [&] { arguments.format = Format::Json; }, "Print JSON");
  return command;
}

void add_cache(CLI::App& app, Arguments& arguments) {
  CLI::App& cache = *app.add_subcommand("cache", "Look after the kernel cache on disk");
  cache.require_subcommand(0, 1);
  CLI::App* info = add_report(cache, "info", "Say where it is and what it holds", arguments);
  info->callback([&] { show_cache(arguments.folder, arguments.format); });
  CLI::App* clear = cache.add_subcommand("clear", "Remove every entry");
  clear->callback([&] { clear_cache(arguments.folder); });
  CLI::App* pack = cache.add_subcommand("export", "Write every entry to a bundle");
  pack->callback([&] { export_cache(arguments.folder, arguments.bundle); });
  CLI::App* unpack = cache.add_subcommand("import", "Add the entries of a bundle that you trust");
  unpack->callback([&] { import_cache(arguments.folder, arguments.bundle); });

  for (CLI::App* command : {pack, unpack}) command->add_option("bundle", arguments.bundle, "The file")->required();
  // As from a shell variable that was never set, which must not stand for the user's own cache.
  const auto refuse_empty = [](const std::string& path) { return std::string(path.empty() ? "it is empty" : ""); };
  for (CLI::App* command : {info, clear, pack, unpack}) {
    command->add_option("--dir", arguments.folder, "The cache's folder, in place of the setting cache_dir")
        ->check(refuse_empty);
  }
}

/// CLI11 can require a subcommand, but then does not name the word that was given in its place.
bool lacks_subcommand(const CLI::App& app) {
  const std::vector<CLI::App*> given = app.get_subcommands();
  if (!given.empty()) return lacks_subcommand(*given.front());
  return !app.get_subcommands([](const CLI::App*) { return true; }).empty();
}

int run(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Cubelet's devices, settings and kernel cache.", "cubelet");
  app.set_version_flag("--version", "cubelet " CUBELET_COMMAND_VERSION);
  app.require_subcommand(0, 1);

  add_report(app, "devices", "List the devices, and why a back end has none", arguments)->callback([&] {
    show_devices(arguments.format);
  });
  add_report(app, "settings", "List the settings in force, and where each comes from", arguments)->callback([&] {
    show_settings(arguments.format);
  });
  add_cache(app, arguments);
  CLI::App* bench = add_report(app, "bench", "Measure a device's bandwidth, FLOP/s and cost of a launch", arguments);
  bench->add_option("device,-d,--device", arguments.device, "A name such as cuda:0. Without it, the best device");
  bench->callback([&] { show_speeds(arguments.device, arguments.format); });

  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kMisused;
  }
  if (!lacks_subcommand(app)) return 0;
  std::fputs(app.help().c_str(), stderr);
  return kMisused;
}

int report(const std::exception& error, int code) {
  std::fprintf(stderr, "cubelet: %s\n", error.what());
  return code;
}

}  // namespace
}  // namespace cubelet::cli

int main(int count, char** words) {
  using namespace cubelet;
  try {
    const int code = cli::run(count, words);
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return code;
    std::perror("cubelet: the output cannot be written");
    return cli::kFailed;
  } catch (const Error& error) {
    return cli::report(error, error.kind() == ErrorKind::Unavailable ? cli::kUnavailable : cli::kFailed);
  } catch (const std::exception& error) {
    return cli::report(error, cli::kFailed);
  }
}
