#include "lsp/language_server.h"

#include <algorithm>
#include <set>

#include "base/error_code.h"
#include "base/json.h"
#include "base/log.h"
#include "base/version.h"
#include "lsp/features/completion.h"
#include "lsp/features/diagnostics.h"
#include "lsp/features/hover.h"
#include "lsp/features/references.h"
#include "lsp/protocol/message_stream.h"
#include "lsp/workspace.h"

namespace lakana::lsp {
namespace {

enum class RpcCode : int16_t {
  kParseError = -32700,
  kInvalidRequest = -32600,
  kMethodNotFound = -32601,
  kInvalidParams = -32602,
  kInternalError = -32603,
  kNotInitialized = -32002,
};

struct RpcError : std::runtime_error {
  RpcError(RpcCode code, const std::string& message) : std::runtime_error(message), code(code) {}
  RpcCode code;
};

// Returns the list at a JSON pointer, or an empty one.
Json ListAt(const Json& json, const char* pointer) {
  const Json::json_pointer path(pointer);
  return json.contains(path) && json.at(path).is_array() ? json.at(path) : Json::array();
}

std::string UriIn(const Json& parameters) { return parameters.at("textDocument").at("uri"); }

class LanguageServer {
 public:
  LanguageServer(int input, int output, const Options& options, const Cancellation& cancel)
      : stream_(input, output), workspace_(options, cancel), cancel_(cancel) {}

  int Run() {
    while (!has_exited_) {
      cancel_.Check();
      std::optional<Json> message = stream_.Receive(Millis(0));
      if (!message && stream_.ended()) break;
      if (!message) {
        Idle();
        message = stream_.Receive(kIdleWait);
      }
      if (message) Handle(*message);
    }
    return stage_ == Stage::kShutDown ? 0 : 1;
  }

 private:
  enum class Stage : uint8_t { kNew, kServing, kShutDown };
  static constexpr Millis kIdleWait{250};

  void Idle() {
    if (stage_ != Stage::kServing) return;
    Sync();
    const SteadyClock::time_point start = SteadyClock::now();
    if (start < next_look_) return;
    // Not every editor reports changes on disk, and none reports those of the catalog.
    workspace_.RefreshSoon(Occasion::kTimePassed);
    Sync();
    using Duration = SteadyClock::duration;
    constexpr int kRestPerWork = 20;
    next_look_ =
        SteadyClock::now() + std::clamp<Duration>(kRestPerWork * (SteadyClock::now() - start),
                                                  Millis(1000), Millis(10'000));
  }

  void Handle(const Json& message) {
    if (message.is_discarded())
      return SendError(nullptr, {RpcCode::kParseError, "the message is not valid JSON"});
    const auto member = [&](const char* key) {
      return message.contains(key) ? message.at(key) : Json();
    };
    const Json id = member("id");
    const bool is_request = id.is_string() || id.is_number_integer();
    if (message.contains("result") || message.contains("error")) return;  // We ask nothing.
    if (!member("method").is_string() || (!is_request && !id.is_null())) {
      return SendError(is_request ? id : Json(),
                       {RpcCode::kInvalidRequest, "the message is no request or notification"});
    }
    const std::string method = message.at("method");
    std::optional<RpcError> failure;
    try {
      if (!is_request) return Notice(method, member("params"));
      const Json result = Answer(method, member("params"));
      return stream_.Send({{"id", id}, {"result", result}});
    } catch (const RpcError& error) {
      failure = error;
    } catch (const Json::exception& error) {
      failure.emplace(RpcCode::kInvalidParams, error.what());
    } catch (...) {
      failure.emplace(RpcCode::kInternalError, SurvivableError().message);
    }
    is_request ? SendError(id, *failure) : LogWarning(method + ": " + failure->what());
  }

  // Returns the exception being handled, or rethrows it if the server can't go on.
  Error SurvivableError() const {
    Error error = CurrentError();
    if (cancel_.Stopped() || error.code == ErrorCode::kBrokenPipe) throw;
    return error;
  }

  void SendError(const Json& id, const RpcError& error) const {
    stream_.Send({{"id", id},
                  {"error", {{"code", static_cast<int>(error.code)}, {"message", error.what()}}}});
  }

  void Notify(const char* method, const Json& parameters) const {
    stream_.Send({{"method", method}, {"params", parameters}});
  }

  void Notice(const std::string& method, const Json& parameters) {
    if (method == "exit") has_exited_ = true;
    if (stage_ != Stage::kServing) return;
    if (method == "textDocument/didOpen") {
      Edit(parameters, parameters.at("textDocument").at("text"));
    } else if (method == "textDocument/didChange") {
      Change(parameters);
    } else if (method == "textDocument/didClose") {
      workspace_.Close(UriIn(parameters));
    } else if (method == "textDocument/didSave" || method == "workspace/didChangeWatchedFiles") {
      workspace_.RefreshSoon(Occasion::kFilesSaved);
    } else if (method == "workspace/didChangeWorkspaceFolders") {
      for (const Json& folder : ListAt(parameters, "/event/removed"))
        workspace_.RemoveFolder(folder.at("uri"));
      for (const Json& folder : ListAt(parameters, "/event/added"))
        workspace_.AddFolder(folder.at("uri"));
    }
  }

  void Edit(const Json& parameters, std::string text) {
    const auto version = Member<int64_t>(parameters.at("textDocument"), "version");
    workspace_.SetText(UriIn(parameters), std::move(text), version.value_or(0));
    edited_.insert(UriIn(parameters));
  }

  void Change(const Json& parameters) {
    const Document* document = workspace_.Find(UriIn(parameters));
    if (document == nullptr) throw RpcError(RpcCode::kInvalidParams, "the document isn't open");
    std::string text = document->text;
    for (const Json& change : parameters.at("contentChanges")) {
      Span span{0, text.size()};
      if (const auto range = Member<Json>(change, "range")) {
        span.begin = OffsetIn(text, PositionFromJson(range->at("start")), encoding_);
        span.end =
            std::max(span.begin, OffsetIn(text, PositionFromJson(range->at("end")), encoding_));
      }
      text.replace(span.begin, span.end - span.begin, change.at("text").get<std::string>());
    }
    Edit(parameters, std::move(text));
  }

  Json Answer(const std::string& method, const Json& parameters) {
    if (stage_ == Stage::kNew) {
      if (method == "initialize") return Initialize(parameters);
      throw RpcError(RpcCode::kNotInitialized, "the first request must be `initialize`");
    }
    if (stage_ == Stage::kShutDown || method == "initialize")
      throw RpcError(RpcCode::kInvalidRequest, "it is too late for `" + method + "`");
    if (method == "shutdown") {
      stage_ = Stage::kShutDown;
      return nullptr;
    }
    using Feature = Json (LanguageServer::*)(const Cursor&) const;
    static const std::map<std::string, Feature> kFeatures = {
        {"textDocument/completion", &LanguageServer::Completion},
        {"textDocument/hover", &LanguageServer::HoverText},
        {"textDocument/definition", &LanguageServer::Definition},
        {"textDocument/references", &LanguageServer::References}};
    const auto feature = kFeatures.find(method);
    if (feature == kFeatures.end())
      throw RpcError(RpcCode::kMethodNotFound, "`" + method + "` is not supported");
    const Position position = PositionFromJson(parameters.at("position"));
    Sync();
    const Document* document = workspace_.Find(UriIn(parameters));
    OpenProject* project = document != nullptr ? workspace_.ProjectOf(*document) : nullptr;
    if (project == nullptr || project->failure()) return nullptr;
    Analysis analysis(*project, encoding_);
    const SourceFile& file = analysis.File(document->path);
    return (this->*feature->second)(
        {analysis, document->root, file, file.text.OffsetOf(position), parameters});
  }

  Json Initialize(const Json& parameters) {
    static const std::map<std::string, Encoding> kEncodings = {
        {"utf-8", Encoding::kUtf8}, {"utf-16", Encoding::kUtf16}, {"utf-32", Encoding::kUtf32}};
    std::string encoding = "utf-16";
    for (const Json& offered : ListAt(parameters, "/capabilities/general/positionEncodings")) {
      if (!offered.is_string() || !kEncodings.contains(offered.get<std::string>())) continue;
      encoding = offered;
      break;
    }
    encoding_ = kEncodings.at(encoding);
    const Json formats = ListAt(parameters, "/capabilities/textDocument/hover/contentFormat");
    shows_markdown_ = std::find(formats.begin(), formats.end(), "markdown") != formats.end();
    const Json folders = ListAt(parameters, "/workspaceFolders");
    for (const Json& folder : folders) workspace_.AddFolder(folder.at("uri"));
    if (const auto root = Member<std::string>(parameters, "rootUri"); root && folders.empty())
      workspace_.AddFolder(*root);
    stage_ = Stage::kServing;
    // An edit brings the whole text, so a lost message does no lasting harm.
    constexpr int kFullSync = 1;
    const Json capabilities = {
        {"positionEncoding", encoding},
        {"textDocumentSync", {{"openClose", true}, {"change", kFullSync}, {"save", true}}},
        {"completionProvider", {{"triggerCharacters", Json::array({".", "$"})}}},
        {"hoverProvider", true},
        {"definitionProvider", true},
        {"referencesProvider", true},
        {"workspace",
         {{"workspaceFolders", {{"supported", true}, {"changeNotifications", true}}}}}};
    return {{"capabilities", capabilities},
            {"serverInfo", {{"name", "lakana"}, {"version", Version()}}}};
  }

  // Compiles what has changed, and publishes the diagnostics that differ.
  void Sync() {
    try {
      if (workspace_.Update()) Publish();
    } catch (...) {
      const std::string message = "Lakana can't check the project: " + SurvivableError().Render();
      if (std::exchange(last_shown_, message) != message)
        Notify("window/showMessage", {{"type", 1}, {"message", message}});
    }
  }

  void Publish() {
    std::map<std::string, Json> current;
    workspace_.ForEachProject([&](const fs::path& root, OpenProject& project) {
      for (auto& [path, list] : Diagnose(project, encoding_))
        current[workspace_.UriOf(root, path)] = std::move(list);
    });
    const auto send = [&](const std::string& uri) {
      Json parameters = {{"uri", uri},
                         {"diagnostics", current.contains(uri) ? current.at(uri) : Json::array()}};
      if (const Document* document = workspace_.Find(uri))
        parameters["version"] = document->version;
      Notify("textDocument/publishDiagnostics", parameters);
    };
    // Two URIs may be one file to the editor, so the old one is cleared first.
    for (const auto& [uri, list] : published_) {
      if (!current.contains(uri) && !edited_.contains(uri)) send(uri);
    }
    for (const auto& [uri, list] : current) {
      if (published_[uri] != list && !edited_.contains(uri)) send(uri);
    }
    // An edited document always gets its diagnostics, and gets them last.
    std::ranges::for_each(std::exchange(edited_, {}), send);
    published_ = std::move(current);
  }

  struct Cursor {
    Analysis& analysis;
    const fs::path& root;
    const SourceFile& file;
    size_t offset;
    const Json& parameters;
  };

  Json Completion(const Cursor& at) const {
    return {{"isIncomplete", false}, {"items", CompleteAt(at.analysis, at.file, at.offset)}};
  }

  Json HoverText(const Cursor& at) const {
    const std::optional<Hover> hover = HoverAt(at.analysis, at.file, at.offset);
    if (!hover) return nullptr;
    return {{"contents",
             {{"kind", shows_markdown_ ? "markdown" : "plaintext"}, {"value", hover->markdown}}},
            {"range", at.file.text.RangeOf(hover->span)}};
  }

  Json Definition(const Cursor& at) const {
    const std::optional<Mention> mention = MentionAt(at.analysis, at.file, at.offset);
    return mention ? Locations(at, GoToDefinition(at.analysis, at.file, *mention)) : Json();
  }

  Json References(const Cursor& at) const {
    const std::optional<Mention> mention = MentionAt(at.analysis, at.file, at.offset);
    if (!mention) return nullptr;
    const bool is_included =
        at.parameters.value(Json::json_pointer("/context/includeDeclaration"), false);
    const std::set<Place> places =
        FindReferences(at.analysis, at.file, mention->symbol,
                       is_included ? Declarations::kIncluded : Declarations::kLeftOut);
    return Locations(at, {places.begin(), places.end()});
  }

  Json Locations(const Cursor& at, const std::vector<Place>& places) const {
    Json locations = Json::array();
    for (const auto& [file, span] : places) {
      locations.push_back(
          {{"uri", workspace_.UriOf(at.root, file->path)}, {"range", file->text.RangeOf(span)}});
    }
    return locations;
  }

  MessageStream stream_;
  Workspace workspace_;
  const Cancellation& cancel_;
  Stage stage_ = Stage::kNew;
  bool has_exited_ = false;
  Encoding encoding_ = Encoding::kUtf16;
  bool shows_markdown_ = false;
  SteadyClock::time_point next_look_;
  std::map<std::string, Json> published_;  // By URI.
  std::set<std::string> edited_;           // The URIs that changed since the last Publish.
  std::string last_shown_;
};

}  // namespace

int Serve(int input, int output, const Options& options, const Cancellation& cancel) {
  return LanguageServer(input, output, options, cancel).Run();
}

}  // namespace lakana::lsp
