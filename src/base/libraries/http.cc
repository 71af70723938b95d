#include "base/libraries/http.h"

#include <curl/curl.h>
#include <fcntl.h>

#include <array>
#include <exception>
#include <memory>
#include <mutex>
#include <vector>

#include <fmt/format.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/error_code.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/libraries/authorities.h"
#include "base/libraries/shared_library.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/version.h"

namespace lakana {
namespace {

constexpr long kConnectSeconds = 10;

// clang-format off
#define LAKANA_CURL_FUNCTIONS(X)                                                              \
  X(easy_getinfo) X(easy_init) X(easy_perform) X(easy_reset) X(easy_setopt)   \
  X(easy_strerror) X(global_init) X(slist_append) X(slist_free_all)
// clang-format on

struct CurlLibrary {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define LAKANA_DECLARE(name) decltype(&curl_##name) name = nullptr;
  LAKANA_CURL_FUNCTIONS(LAKANA_DECLARE)
#undef LAKANA_DECLARE

  CurlLibrary() {
    const SharedLibrary file("libcurl.so.4", "libcurl", "install it: Debian's package is libcurl4");
#define LAKANA_LOAD(name) file.Load("curl_" #name, name);
    LAKANA_CURL_FUNCTIONS(LAKANA_LOAD)
#undef LAKANA_LOAD
    global_init(CURL_GLOBAL_DEFAULT);
  }
};

const CurlLibrary& Curl() {
  static const CurlLibrary kLibrary;
  return kLibrary;
}

// A handle holds its open connections, so it goes back to the pool when a request ends.
class PooledHandle {
 public:
  PooledHandle() {
    if (const std::scoped_lock lock(mutex); !idle.empty()) {
      handle_ = idle.back();
      idle.pop_back();
    }
    if (handle_ == nullptr) handle_ = Curl().easy_init();
    if (handle_ == nullptr) throw std::bad_alloc();
  }
  PooledHandle(const PooledHandle&) = delete;
  PooledHandle& operator=(const PooledHandle&) = delete;
  ~PooledHandle() {
    Curl().easy_reset(handle_);
    const std::scoped_lock lock(mutex);
    idle.push_back(handle_);
  }

  CURL* get() const { return handle_; }
  template <typename T>
  void Set(CURLoption option, T value) const {
    Curl().easy_setopt(handle_, option, value);
  }

 private:
  static inline std::mutex mutex;
  static inline std::vector<CURL*> idle;  // Guarded by mutex.
  CURL* handle_ = nullptr;
};

ErrorCode CodeOfFailure(CURLcode code) {
  if (code == CURLE_COULDNT_RESOLVE_HOST || code == CURLE_COULDNT_RESOLVE_PROXY)
    return ErrorCode::kUnknownHost;
  const bool is_untrusted =
      code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
  return is_untrusted ? ErrorCode::kBadCertificate : ErrorCode::kNone;
}

class Exchange {
 public:
  explicit Exchange(const HttpRequest& request) : request_(request) {}

  HttpResponse Run() {
    SetConnection();
    SetHeaders();
    SetBody();
    SetCallbacks();
    const CURLcode code = Curl().easy_perform(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (code == CURLE_OK) return std::move(response_);
    if (code == CURLE_SSL_CACERT_BADFILE && request_.ca_bundle.empty() &&
        AuthoritiesFile().empty()) {
      throw Error(ErrorKind::kUnavailable,
                  "this machine has no certificate authorities: install the package "
                  "ca-certificates, or set SSL_CERT_FILE")
          .With(CodeOfFailure(code));
    }
    throw Error(ErrorKind::kUnavailable,
                reason_[0] != '\0' ? reason_.data() : Curl().easy_strerror(code))
        .With(CodeOfFailure(code));
  }

 private:
  void SetConnection() {
    handle_.Set(CURLOPT_URL, request_.url.c_str());
    handle_.Set(CURLOPT_PROTOCOLS_STR, "http,https");
    handle_.Set(CURLOPT_PATH_AS_IS, 1L);
    handle_.Set(CURLOPT_NOSIGNAL, 1L);
    handle_.Set(CURLOPT_TCP_KEEPALIVE, 1L);
    handle_.Set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    handle_.Set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    handle_.Set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request_.silence_seconds));
    handle_.Set(CURLOPT_ERRORBUFFER, reason_.data());
    const std::string authorities =
        request_.ca_bundle.empty() ? AuthoritiesFile() : request_.ca_bundle;
    if (!authorities.empty()) handle_.Set(CURLOPT_CAINFO, authorities.c_str());
    if (const std::string usual = AuthoritiesFile(); !usual.empty())
      handle_.Set(CURLOPT_PROXY_CAINFO, usual.c_str());
  }

  void SetHeaders() {
    const auto add = [&](const std::string& line) {
      headers_.reset(Curl().slist_append(headers_.release(), line.c_str()));
    };
    for (const auto& [name, value] : request_.headers) {
      if (value.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
        throw Error(ErrorKind::kInvalid, fmt::format("the header `{}` can't span lines", name));
      }
      add(fmt::format("{}: {}", name, value));
    }
    // Suppress the headers that curl would otherwise add by itself.
    if (!request_.headers.contains("content-type")) add("content-type:");
    if (request_.upload.empty()) add("expect:");
    handle_.Set(CURLOPT_HTTPHEADER, headers_.get());
    handle_.Set(CURLOPT_USERAGENT, fmt::format("lakana/{}", Version()).c_str());
  }

  void SetBody() {
    handle_.Set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    if (request_.method == "HEAD") {
      handle_.Set(CURLOPT_NOBODY, 1L);
    } else if (!request_.upload.empty()) {
      upload_ = OpenFile(request_.upload, O_RDONLY);
      handle_.Set(CURLOPT_UPLOAD, 1L);
      const bool is_pipe = !fs::is_regular_file(request_.upload);  // It is sent in chunks.
      unsent_ = is_pipe ? 0 : static_cast<int64_t>(fs::file_size(request_.upload));
      sending_.emplace("uploading", unsent_);
      if (!is_pipe) handle_.Set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(unsent_));
    } else if (!request_.body.empty() || request_.method == "PUT" || request_.method == "POST") {
      handle_.Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      handle_.Set(CURLOPT_POSTFIELDS, request_.body.empty() ? "" : request_.body.data());
    }
  }

  void SetCallbacks() {
    for (const CURLoption option :
         {CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_READDATA, CURLOPT_XFERINFODATA}) {
      handle_.Set(option, this);
    }
    handle_.Set(CURLOPT_HEADERFUNCTION, &Guarded<&Exchange::TakeHeader>);
    handle_.Set(CURLOPT_WRITEFUNCTION, &Guarded<&Exchange::TakeBody>);
    handle_.Set(CURLOPT_READFUNCTION, &Guarded<&Exchange::GiveBody>);
    handle_.Set(CURLOPT_NOPROGRESS, 0L);
    handle_.Set(
        CURLOPT_XFERINFOFUNCTION, +[](void* self, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
          return static_cast<int>(Guarded<&Exchange::CheckCancel>(nullptr, 0, 0, self));
        });
  }

  // An exception must not pass through curl, so it is saved and CURL_READFUNC_ABORT is returned.
  // Every kind of callback treats that value as a failure.
  template <size_t (Exchange::*kStep)(char*, size_t)>
  static size_t Guarded(char* data, size_t size, size_t count, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      return (exchange.*kStep)(data, size * count);
    } catch (...) {
      exchange.failure_ = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  size_t TakeHeader(char* data, size_t size) {
    const std::string_view line(data, size);
    if (line.starts_with("HTTP/")) {
      long status = 0;
      Curl().easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
      response_ = {static_cast<int>(status)};
    } else if (const size_t colon = line.find(':'); colon != std::string_view::npos) {
      response_.headers[AsciiLower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
    }
    return size;
  }

  size_t TakeBody(char* data, size_t size) {
    // Limits the error body that is kept when a download fails.
    constexpr size_t kLongestRefusal = 1 << 20;
    if (request_.receive && response_.ok()) {
      request_.receive({data, size});
    } else if (!request_.receive || response_.body.size() < kLongestRefusal) {
      response_.body.append(data, size);
    }
    return size;
  }

  size_t GiveBody(char* data, size_t size) {
    const size_t count = ReadSome(upload_.get(), data, size, request_.upload.native());
    if (sending_) sending_->Advance(static_cast<int64_t>(count));
    if (sending_ && (unsent_ -= static_cast<int64_t>(count)) == 0)
      sending_.emplace("waiting for the server");
    return count;
  }

  size_t CheckCancel(char* /*data*/, size_t /*size*/) {
    if (request_.cancel != nullptr) request_.cancel->Check();
    return 0;
  }

  const HttpRequest& request_;
  HttpResponse response_;
  std::exception_ptr failure_;
  std::array<char, CURL_ERROR_SIZE> reason_{};
  Fd upload_;
  int64_t unsent_ = 0;
  std::optional<ProgressStep> sending_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, Curl().slist_free_all};
  PooledHandle handle_;
};

}  // namespace

HttpResponse SendHttp(const HttpRequest& request) { return Exchange(request).Run(); }

std::string PercentEncode(std::string_view text, std::string_view keep) {
  std::string encoded;
  for (const char c : text) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                       std::string_view("-._~").find(c) != std::string_view::npos ||
                       keep.find(c) != std::string_view::npos;
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte =
        text[at] == '%' && at + 2 < text.size() ? FromHex(text.substr(at + 1, 2)) : std::nullopt;
    decoded += byte ? byte->front() : text[at];
    if (byte) at += 2;
  }
  return decoded;
}

}  // namespace lakana
