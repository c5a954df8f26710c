// Starts Chromium, and reads the page's answer from its log.
#include "chromium.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "support/scratch.hpp"

namespace cubelet::test {
namespace {

void run(std::vector<std::string> command, const fs::path& log) {
  std::vector<char*> words(command.size() + 1);
  std::transform(command.begin(), command.end(), words.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command[0]);
  waitpid(child, nullptr, 0);
}

}  // namespace

bool has_chromium() { return !std::string_view(CUBELET_CHROMIUM).empty(); }

nlohmann::json ask_chromium(const nlohmann::json& request) {
  const Scratch folder;
  fs::copy_file(CUBELET_BROWSER_PAGE, folder.path() / "page.html");
  std::ofstream(folder.path() / "request.js") << "const request = " << request << ";\n";

  std::vector<std::string> command{"timeout",
                                   "600",
                                   CUBELET_CHROMIUM,
                                   "--headless",
                                   "--enable-logging=stderr",
                                   "--enable-unsafe-webgpu",
                                   "--use-webgpu-adapter=swiftshader",
                                   "--no-first-run",
                                   "--disable-background-networking",
                                   "--disable-component-update",
                                   "--no-proxy-server",
                                   "--host-resolver-rules=MAP * ~NOTFOUND",
                                   "--user-data-dir=" + (folder.path() / "profile").string(),
                                   "file://" + (folder.path() / "page.html").string()};
  if (geteuid() == 0) command.emplace_back("--no-sandbox");  // It refuses to start as root otherwise.
  run(command, folder.path() / "log");

  std::stringstream stream;
  stream << std::ifstream(folder.path() / "log").rdbuf();
  const std::string log = stream.str();
  constexpr std::string_view kOpening = "<answer>";
  const std::size_t begin = log.find(kOpening);
  const std::size_t end = log.rfind("</answer>");
  if (begin == std::string::npos || end == std::string::npos)
    throw std::runtime_error("Chromium gave no answer:\n" + log);
  nlohmann::json answer = nlohmann::json::parse(log.substr(begin + kOpening.size(), end - begin - kOpening.size()));
  if (answer.contains("failure")) throw std::runtime_error("the page failed: " + answer["failure"].get<std::string>());
  return answer;
}

}  // namespace cubelet::test
