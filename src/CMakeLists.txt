drover_layer(base PUBLIC Boost::json fmt::fmt tl::expected Threads::Threads
                  PRIVATE spdlog::spdlog PkgConfig::yaml PkgConfig::sodium absl::time)
target_compile_definitions(drover_base PRIVATE DROVER_VERSION="${PROJECT_VERSION}")
drover_layer(model USES base)
