#pragma once

#include "model/job.hpp"
#include "model/upload.hpp"
#include "state/kind_index.hpp"

namespace drover {

/// The Jobs that mount each Upload.
class UploadUserIndex final : public IndexOf<Job> {
 public:
  const ObjectSet<Job>& of(std::string_view ns, std::string_view upload) const {
    return by_upload_.at(qualified(ns, upload));
  }

 private:
  void file(const Job& job, Sign sign) override {
    for (const std::string& name : job.spec.replica_template.upload_names())
      by_upload_.file(qualified(job.meta.ns, name), job, sign);
  }

  Index<Job> by_upload_;
};

/// The parts that some Upload lists.
class UploadPartIndex final : public IndexOf<Upload> {
 public:
  bool is_listed(std::string_view ns, std::string_view hash) const { return listings_.contains(qualified(ns, hash)); }

 private:
  void file(const Upload& upload, Sign sign) override {
    for (const PartReference& part : upload.spec.parts) {
      const auto entry = listings_.try_emplace(qualified(upload.meta.ns, part.hash)).first;
      entry->second += static_cast<std::int64_t>(sign);
      if (entry->second == 0) listings_.erase(entry);
    }
  }

  NameMap<std::int64_t> listings_;
};

}  // namespace drover
