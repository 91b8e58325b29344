#include "model/address.hpp"

namespace drover {
namespace {

template <class T>
struct AddressType final : ScalarType<T, AddressType<T>> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_string(), "a string", given, faults)) return;
    const Result<T> parsed = T::parse(given.get_string());
    if (parsed) {
      this->in(value) = *parsed;
    } else {
      faults.add(parsed.error().message);
    }
  }
  void write(const void* value, JsonWriter& out) const override { out.string(this->in(value).text()); }
  json::object schema() const override {
    return {{"type", "string"}, {"format", std::is_same_v<T, Ipv4> ? "ipv4" : "cidr"}};
  }
};

}  // namespace

const Type& TypeOf<Ipv4>::get() { return AddressType<Ipv4>::get(); }
const Type& TypeOf<Subnet>::get() { return AddressType<Subnet>::get(); }

}  // namespace drover
