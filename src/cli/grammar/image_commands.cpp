#include "cli/grammar/image_commands.hpp"

#include "cli/objects/images.hpp"

namespace drover {

void add_image_commands(Grammar& grammar) {
  struct Options {
    std::string file;
    std::string output;
    Strings names;
    bool is_forced = false;
    bool takes_named = false;
  };
  auto& options = grammar.keep<Options>();
  CLI::App& image =
      *grammar.app.add_subcommand("image", "Load, list and remove the images on the nodes, whatever their runtime");
  image.require_subcommand(1);
  CLI::App& load = grammar.add_client_command(image, "load",
                                              "Add the images of an archive, as docker save, Podman or skopeo write it",
                                              [&](Client& client) { return run_image_load(client, options.file); });
  add_text(load, "file", options.file, "Or - for standard input")->required();
  CLI::App& list = grammar.add_client_command(
      image, "ls", "List the images", [&](Client& client) { return run_image_list(client, !options.output.empty()); });
  list.alias("list");
  list.add_option("-o,--output", options.output, "The form of the output")->check(CLI::IsMember({"json"}));
  CLI::App& remove = grammar.add_client_command(image, "rm", "Remove images from every node", [&](Client& client) {
    return run_image_remove(client, options.names, options.is_forced);
  });
  remove.alias("remove");
  remove.add_option("images", options.names, "Their names or ids")->required()->check(check_not_blank);
  remove.add_flag("--force", options.is_forced,
                  "Even if an id has several names, or a stopped container has the image");
  CLI::App& prune = grammar.add_client_command(
      image, "prune", "Remove the images that have no name, and that no workload or revision needs",
      [&](Client& client) { return run_image_prune(client, options.takes_named); });
  prune.add_flag("-a,--all", options.takes_named, "Those with a name too");
}

}  // namespace drover
