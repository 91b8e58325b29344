#pragma once

#include <openssl/ssl.h>

#include <memory>

#include "io/certificates.hpp"

namespace drover {

/// What certificates and TLS share of OpenSSL.
template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<BIO> reading_from(std::string_view text);
Result<Owned<X509>> parse_certificate(std::string_view pem);
std::vector<Owned<X509>> certificates_in(std::string_view pem);
Result<Owned<EVP_PKEY>> parse_private_key(std::string_view pem);
CertificateFacts facts_of(X509& certificate);

/// OpenSSL's words for what last went wrong on this thread.
std::string openssl_complaint();

}  // namespace drover
