#pragma once

#include "agent/bundles.hpp"
#include "agent/images.hpp"

namespace drover {

struct AgentSettings {
  std::string node;
  Labels labels;
  /// These replace what the engine reports.
  NameMap<Quantity> capacity;
  Resources reserve;
  /// How long a container with no checks must have run to be ready, so that one that dies at once never is.
  Duration settle_time = 500ms;
  /// Events can be lost, so the containers are also listed this often.
  Duration listing_period = 10s;
  std::shared_ptr<Bundles> bundles = std::make_shared<Bundles>();
};

/// What the replicas of one node share.
struct Host {
  Host(Loop& its_loop, Engine& its_engine, AgentSettings its_settings)
      : loop(its_loop), engine(its_engine), settings(std::move(its_settings)), images(its_loop, its_engine) {}

  /// The labels of all that this node has made in its engine.
  Labels marks() const;

  Loop& loop;
  Engine& engine;
  AgentSettings settings;
  /// Empty until the server has been heard.
  std::string cluster;
  Images images;
  /// An engine makes and removes containers no faster for being asked more than four at a time.
  Semaphore heavy_calls{4};
};

/// One replica, as this node is to run it.
struct Errand {
  Host& host;
  wire::Assignment assignment;
  /// Null for a replica that the server does not know.
  std::shared_ptr<const wire::Bundle> bundle;

  const Template& recipe() const { return bundle->replica_template; }
  /// What one of its containers or scratch volumes is called in the engine. For a container the name is also what
  /// makes it safe to create twice.
  std::string engine_name(std::string_view part) const;
  /// The labels of all that goes with this replica.
  Labels marks() const;
};

}  // namespace drover
