#include "storage/s3_client.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <thread>

#include <fmt/format.h>
#include <pugixml.hpp>

#include "base/error.h"
#include "base/error_code.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "platform/parallel.h"

namespace lakana::storage {

struct S3Client::Call {
  std::string method;
  S3Path path;
  std::map<std::string, std::string> query;
  std::string_view body;
  HttpHeaders headers;
};

namespace {

constexpr int64_t kPartBytes = 8 << 20;
constexpr int64_t kMostParts = 10'000;
constexpr size_t kPartsAtOnce = 4;
constexpr const char* kMarkHeader = "x-amz-meta-upload";

size_t PartsIn(int64_t bytes, int64_t part_bytes) { return (bytes + part_bytes - 1) / part_bytes; }

pugi::xml_document ParseXml(const std::string& text) {
  pugi::xml_document document;
  document.load_buffer(text.data(), text.size(),
                       pugi::parse_default | pugi::parse_ws_pcdata_single);
  return document;
}

// Completing a multipart upload can fail even though the status is 200.
bool FailedLate(const std::string& method, const HttpResponse& response) {
  return method == "POST" && !ParseXml(response.body).child("Error").empty();
}

bool IsPassing(const HttpResponse& response) {
  const std::string code = ParseXml(response.body).child("Error").child_value("Code");
  return response.status >= 500 || response.status == 429 || response.status == 408 ||
         code == "SlowDown" || code == "RequestTimeout" || code == "InternalError";
}

Error Refusal(const std::string& action, const HttpResponse& response) {
  const pugi::xml_document document = ParseXml(response.body);
  const pugi::xml_node reason = document.child("Error");
  Error error(ErrorKind::kStorage, fmt::format("{}: S3 answered {}", action, response.status));
  if (!reason.empty()) {
    error.message +=
        fmt::format(" {}: {}", reason.child_value("Code"), reason.child_value("Message"));
  }
  const auto region = response.headers.find("x-amz-bucket-region");
  if (response.status == 403) {
    error.hint = "check the AWS credentials, and their rights on the bucket";
  } else if (response.status == 412) {
    error.message = action + ": it changed while it was read";
  } else if (response.status != 404 && region != response.headers.end()) {
    error.hint = fmt::format("the bucket is in {}: check AWS_REGION", region->second);
  }
  return error;
}

void BackOff(int64_t failures, const Cancellation& cancel) {
  const double longest = std::min(100 << std::min<int64_t>(failures, 10), 10'000);
  const auto until =
      SteadyClock::now() + Millis(static_cast<int64_t>(longest * (1 + RandomFraction()) / 2));
  for (cancel.Check(); SteadyClock::now() < until; cancel.Check())
    std::this_thread::sleep_for(kCancelPoll);
}

std::string ReadPart(int file, int64_t offset, int64_t length) {
  std::string bytes(length, '\0');
  if (::pread(file, bytes.data(), bytes.size(), offset) == length) return bytes;
  throw SystemError("can't read the local file that is being uploaded to S3");
}

void WritePart(const fs::path& file, int64_t offset, std::string_view bytes) {
  const Fd fd = OpenFile(file, O_WRONLY);
  ::lseek(fd.get(), offset, SEEK_SET);
  WriteAll(fd.get(), bytes, file.native());
}

}  // namespace

std::optional<S3Path> S3Path::Parse(std::string_view url) {
  if (!url.starts_with("s3://")) return std::nullopt;
  const std::string_view rest = url.substr(5);
  const size_t slash = std::min(rest.find('/'), rest.size());
  S3Path path{std::string(rest.substr(0, slash)),
              std::string(rest.substr(std::min(slash + 1, rest.size())))};
  // The bucket may become part of a host name, so it must need no escaping.
  if (!path.bucket.empty() && PercentEncode(path.bucket) == path.bucket) return path;
  throw Error(ErrorKind::kInvalid, fmt::format("`{}` names no bucket", url),
              "write s3://BUCKET/PATH");
}

S3Client::S3Client(std::string addressing, int64_t retries)
    : addressing_(std::move(addressing)), retries_(retries) {}

HttpResponse S3Client::SendOnce(const Call& call, const Cancellation& cancel) {
  const AwsEndpoint& endpoint = config_.s3();
  std::string host = endpoint.host;
  SignedParts parts{call.method, "/" + call.path.key, call.query, call.headers, Sha256(call.body)};
  // AWS's certificate doesn't cover a bucket with a dot in its name.
  const bool suits_host = endpoint.is_aws && call.path.bucket.find('.') == std::string::npos;
  if (addressing_ == "virtual" || (addressing_ == "auto" && suits_host)) {
    host = call.path.bucket + "." + host;
  } else {
    parts.path = "/" + call.path.bucket + parts.path;
  }
  parts.path.insert(0, endpoint.path);
  parts.headers["host"] = host;
  HttpRequest request{call.method, endpoint.scheme + host + RequestTarget(parts)};
  request.headers = Sign(parts, config_.Credentials(), config_.region(), NowMillis());
  request.body = call.body;
  request.cancel = &cancel;
  request.ca_bundle = config_.ca_bundle();
  return SendHttp(request);
}

HttpResponse S3Client::Send(const Call& call, const Cancellation& cancel, int tolerated) {
  const bool reads = call.method == "GET" || call.method == "HEAD";
  const std::string action = fmt::format("can't {} {}", reads ? "open" : "write", call.path.Url());
  const ErrorCode code = reads ? ErrorCode::kCantOpen : ErrorCode::kNone;
  for (int64_t failures = 0;; BackOff(failures++, cancel)) {
    try {
      HttpResponse response = SendOnce(call, cancel);
      if (response.status == tolerated || (response.ok() && !FailedLate(call.method, response))) {
        return response;
      }
      if (failures == retries_ || !IsPassing(response)) throw Refusal(action, response).With(code);
      LogDebug(Refusal(action, response).message);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kUnavailable) throw;
      if (failures == retries_) {
        throw Error(ErrorKind::kStorage, action + ": " + error.message,
                    "check the network, and AWS_ENDPOINT_URL if it is set")
            .With(code);
      }
      LogDebug(action + ": " + error.message);
    }
  }
}

bool S3Client::Exists(const S3Path& path, const Cancellation& cancel) {
  return Send({"HEAD", path}, cancel, 404).ok();
}

std::string S3Client::Get(const S3Path& path, const Cancellation& cancel) {
  return Send({"GET", path}, cancel).body;
}

std::string S3Client::GetRange(const S3Path& path, const std::string& range,
                               const Cancellation& cancel) {
  Call call{"GET", path};
  call.headers["range"] = "bytes=" + range;
  const HttpResponse response = Send(call, cancel, 416);
  return response.ok() ? response.body : "";
}

void S3Client::Download(const S3Path& path, const fs::path& file, const Cancellation& cancel,
                        std::string etag) {
  const auto fetch = [&](int64_t offset, int tolerated) {
    Call call{"GET", path};
    call.headers["range"] = fmt::format("bytes={}-{}", offset, offset + kPartBytes - 1);
    if (!etag.empty()) call.headers["if-match"] = etag;
    return Send(call, cancel, tolerated);
  };
  HttpResponse first = fetch(0, 416);  // An empty object has no first byte.
  WriteFile(file, first.ok() ? first.body : "");
  if (first.status != 206) return;
  etag = first.headers["etag"];
  const std::string& range = first.headers["content-range"];
  const int64_t size = ParseInteger(range.substr(range.rfind('/') + 1)).value_or(-1);
  const auto check = [&](int64_t offset, const std::string& bytes) {
    if (std::ssize(bytes) == std::min(kPartBytes, size - offset)) return;
    throw Error(ErrorKind::kStorage,
                fmt::format("can't open {}: S3 didn't return the requested byte range", path.Url()))
        .With(ErrorCode::kCantOpen);
  };
  check(0, first.body);
  ParallelFor(std::max<size_t>(PartsIn(size, kPartBytes), 1) - 1, kPartsAtOnce, [&](size_t index) {
    const int64_t offset = static_cast<int64_t>(index + 1) * kPartBytes;
    const std::string bytes = fetch(offset, 0).body;
    check(offset, bytes);
    WritePart(file, offset, bytes);
  });
}

void S3Client::Upload(const fs::path& file, const S3Path& path, const Cancellation& cancel) {
  const auto size = static_cast<int64_t>(fs::file_size(file));
  if (size <= 2 * kPartBytes) {
    const std::string bytes = ReadFile(file);
    Send({"PUT", path, {}, bytes}, cancel);
    return;
  }
  const StagedUpload upload = Stage(file, path, cancel);
  try {
    Complete(upload, cancel);
  } catch (const Error&) {
    Abort(upload);
    throw;
  }
}

StagedUpload S3Client::Stage(const fs::path& file, const S3Path& path, const Cancellation& cancel) {
  const Fd input = OpenFile(file, O_RDONLY);
  const auto size = static_cast<int64_t>(fs::file_size(file));
  const int64_t part_bytes = std::max(kPartBytes, (size / kMostParts) + 1);
  Call start{"POST", path};
  start.query["uploads"] = "";
  const std::string mark = start.headers[kMarkHeader] = NewId();
  const std::string id =
      ParseXml(Send(start, cancel).body).document_element().child_value("UploadId");
  StagedUpload upload{path, id, mark};
  upload.etags.resize(std::max<size_t>(PartsIn(size, part_bytes), 1));
  try {
    ParallelFor(upload.etags.size(), kPartsAtOnce, [&](size_t index) {
      const int64_t offset = static_cast<int64_t>(index) * part_bytes;
      const std::string bytes = ReadPart(input.get(), offset, std::min(part_bytes, size - offset));
      Call call{"PUT", path, {{"uploadId", id}}, bytes};
      call.query["partNumber"] = std::to_string(index + 1);
      upload.etags[index] = Send(call, cancel).headers["etag"];
    });
  } catch (const Error&) {
    Abort(upload);
    throw;
  }
  return upload;
}

void S3Client::Abort(const StagedUpload& upload) {
  try {
    SendOnce({"DELETE", upload.path, {{"uploadId", upload.id}}}, Cancellation(nullptr, 1));
  } catch (const Error& error) {
    LogDebug(error.message);
  }
}

void S3Client::Complete(const StagedUpload& upload, const Cancellation& cancel) {
  const std::vector<std::string>& etags = upload.etags;
  Call finish{"POST", upload.path};
  finish.query["uploadId"] = upload.id;
  pugi::xml_document document;
  pugi::xml_node list = document.append_child("CompleteMultipartUpload");
  for (size_t index = 0; index < etags.size(); ++index) {
    pugi::xml_node part = list.append_child("Part");
    part.append_child("PartNumber").text().set(index + 1);
    part.append_child("ETag").text().set(etags[index].c_str());
  }
  std::ostringstream stream;
  document.save(stream, "", pugi::format_raw);
  const std::string body = stream.str();
  finish.body = body;
  const HttpResponse response = Send(finish, cancel, 404);
  // An earlier attempt, whose reply was lost, may have completed the upload.
  if (response.ok() || Send({"HEAD", upload.path}, cancel, 404).headers[kMarkHeader] == upload.mark)
    return;
  throw Refusal("can't write " + upload.path.Url(), response);
}

void S3Client::Delete(const S3Path& path, const Cancellation& cancel) {
  Send({"DELETE", path}, cancel, 404);
}

std::vector<S3Object> S3Client::List(const S3Path& prefix, const Cancellation& cancel,
                                     bool is_shallow) {
  Call call{"GET", S3Path{prefix.bucket}};
  // Ask for URL-encoded keys, since XML can't represent every character.
  call.query = {{"list-type", "2"}, {"prefix", prefix.key}, {"encoding-type", "url"}};
  if (is_shallow) call.query["delimiter"] = "/";
  std::vector<S3Object> objects;
  while (true) {
    const pugi::xml_document document = ParseXml(Send(call, cancel).body);
    const pugi::xml_node page = document.child("ListBucketResult");
    if (page.empty())
      throw Error(
          ErrorKind::kStorage,
          fmt::format("can't list {}: the endpoint's response isn't an S3 listing", prefix.Url()));
    const bool encoded = page.child_value("EncodingType") == std::string_view("url");
    for (const pugi::xml_node entry : page.children("Contents")) {
      const std::string key = entry.child_value("Key");
      objects.push_back({encoded ? PercentDecode(ReplaceAll(key, "+", " ")) : key,
                         entry.child("Size").text().as_llong(), entry.child_value("ETag")});
    }
    if (!page.child("IsTruncated").text().as_bool()) return objects;
    call.query["continuation-token"] = page.child_value("NextContinuationToken");
  }
}

}  // namespace lakana::storage
